"""Checks that a kernel must pass before the solver takes it."""
