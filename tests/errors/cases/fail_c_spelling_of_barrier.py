# kernel : void (float* x)
def kernel(x):
    __syncthreads()


# Expected:
# fail_c_spelling_of_barrier.py:3:5: error: the name `__syncthreads` is not defined [UnknownName]
#  3 |     __syncthreads()
#    |     ^^^^^^^^^^^^^
#    = help: at the top of the file, add `from cudapy import cuda`, and call `cuda.syncthreads()`
