import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    first = cuda.local.array(100_000, cp.float32)
    second = cuda.local.array(100_000, cp.float32)
    cuda.syncthreads()
    x[idx] = first[idx] + second[idx]


# Expected:
# fail_local_arrays_too_large_together.py:8:14: error: with this array, the local arrays take 800000 bytes, and a thread on a GPU can have 524288 [LocalArraysTooLarge]
#  8 |     second = cuda.local.array(100_000, cp.float32)
#    |              ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: those of the helpers that it calls count, and so does each iteration of a loop over a tuple: use one array again, or pass an array with a row for each thread as an argument
