"""One quadratic program for all five formulations, and the routes that solve it."""
