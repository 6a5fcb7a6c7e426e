"""The benchmark kernels, for each system, and the cases that run them."""
