"""Maximum likelihood by sampling, and the test of any fitted model on fresh chains."""
