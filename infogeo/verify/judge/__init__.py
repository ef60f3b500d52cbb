"""The test in random models, of anything that has a value in one. It uses no normal form."""
