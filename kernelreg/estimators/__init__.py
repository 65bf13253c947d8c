"""The scikit-learn faces of the solver."""
