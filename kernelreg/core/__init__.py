"""The kernel contract and everything that is built from kernels alone."""
