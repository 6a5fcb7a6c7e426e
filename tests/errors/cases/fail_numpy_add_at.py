import numpy as np


# kernel : void (int* bins, int* counts)
def kernel(bins, counts):
    np.add.at(counts, bins[idx], 1)


# Expected:
# fail_numpy_add_at.py:6:12: error: `numpy.add.at` is unsupported in a kernel [Unsupported]
#  6 |     np.add.at(counts, bins[idx], 1)
#    |            ^^
#    = help: use `cuda.atomic.add(array, index, value)`
