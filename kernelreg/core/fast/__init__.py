"""Compiled evaluation of kernels. Importing anything here loads numba."""
