"""Says what to use in the place of `pycuda.debug`."""

raise ImportError("cudapy does not have PyCUDA's `debug`; run the program under `cuda-gdb` or `compute-sanitizer`")
