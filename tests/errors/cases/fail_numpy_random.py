import numpy as np


# kernel : void (float* x)
def kernel(x):
    x[idx] = np.random.rand()


# Expected:
# fail_numpy_random.py:6:17: error: `numpy.random` is unsupported in a kernel [Unsupported]
#  6 |     x[idx] = np.random.rand()
#    |                 ^^^^^^
#    = help: use `cp.random.generator(seed, idx)`, which gives each thread its own generator
