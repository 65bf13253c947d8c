"""What a kernel is: the contract, its parameters, and kernels made of functions or of other kernels."""
