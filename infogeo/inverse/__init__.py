"""The inverse problem: from data to a model."""
