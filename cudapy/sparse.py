"""Says what to use in the place of `pycuda.sparse`."""

raise ImportError(
    "cudapy does not have PyCUDA's `sparse`; pass the arrays of a CSR matrix to a kernel, or use `cupyx.scipy.sparse`"
)
