"""Makes kernels and templates of Python functions."""
