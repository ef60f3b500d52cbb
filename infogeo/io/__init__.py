"""Files of models and of samples."""
