"""The forward problem: from a model to ln Z, means and covariances."""
