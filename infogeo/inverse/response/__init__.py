"""Fits from the means and the covariance, by an approximation's linear response."""
