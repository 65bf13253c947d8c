"""The compiled inner loops of the built-in kernels. They load numba, so each is imported on first use."""
