"""Plain kernels, each with the library call or the CUDA C by which an expert would do the same job."""
