"""Says what to use in the place of `pycuda.gl`."""

raise ImportError(
    "cudapy does not have PyCUDA's `gl`; copy the array to the host with `get()`, and give that to OpenGL"
)
