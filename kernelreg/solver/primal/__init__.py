"""The feature route: an interior-point method on the primal."""
