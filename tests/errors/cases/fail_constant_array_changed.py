import numpy as np

from cudapy import cuda


TABLE = np.arange(4)


# kernel : void (float* x)
def kernel(x):
    table = cuda.const.array_like(TABLE)
    table[0] = 1


# Expected:
# fail_constant_array_changed.py:12:5: error: this array is a constant, which a kernel cannot change [ConstantChanged]
#  12 |     table[0] = 1
#     |     ^^^^^^^^
#     = help: pass the array to the kernel as an argument, or change a `.copy()` of it
