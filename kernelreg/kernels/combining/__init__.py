"""Kernels made of other kernels: the algebra, the repairs and the approximations."""
