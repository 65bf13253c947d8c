"""Plain Python kernels at speed: run on whole blocks if they never branch on a value, else through numba."""
