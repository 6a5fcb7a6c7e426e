import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    left = cuda.shared.array((64, 64), cp.float64)
    right = cuda.shared.array((64, 64), cp.float64)


# Expected:
# fail_shared_arrays_too_large_together.py:8:13: error: with this array, the shared arrays take 65536 bytes, and a block can have 49152 [ArrayTooLarge]
#  8 |     right = cuda.shared.array((64, 64), cp.float64)
#    |             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: give the size 0 here, and ask for more with `shared_bytes=` at the launch
