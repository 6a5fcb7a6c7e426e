from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.syncthreads


# Expected:
# fail_barrier_not_called.py:6:5: error: this function is named but not called [NotCalled]
#  6 |     cuda.syncthreads
#    |     ^^^^^^^^^^^^^^^^
#    = help: add parentheses: `cuda.syncthreads()`
