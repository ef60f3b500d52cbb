"""One reader and writer for each format of model, and what they share."""
