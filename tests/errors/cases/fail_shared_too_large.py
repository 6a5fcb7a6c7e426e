import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    tile = cuda.shared.array((128, 128), cp.float64)


# Expected:
# fail_shared_too_large.py:7:30: error: this array is too large: `cuda.shared.array` can hold 49152 bytes [ArrayTooLarge]
#  7 |     tile = cuda.shared.array((128, 128), cp.float64)
#    |                              ^^^^^^^^^^
#    = help: give the size 0 here, and ask for more with `shared_bytes=` at the launch
