"""The judge: exact answers that share no mathematics with the approximations."""
