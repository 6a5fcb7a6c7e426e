import numpy as np


# kernel : void (float* x)
def kernel(x):
    scratch = np.zeros(4)


# Expected:
# fail_numpy_allocation.py:6:18: error: `numpy.zeros` is unsupported in a kernel [Unsupported]
#  6 |     scratch = np.zeros(4)
#    |                  ^^^^^
#    = help: a kernel cannot allocate: pass the array as an argument, or use `cuda.local.array(size, dtype)`
