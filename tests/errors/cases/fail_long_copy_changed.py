import numpy as np

import cudapy as cp


def kernel(x):
    v = x[idx].copy()
    v[0] = 1


def run():
    cp.compile(kernel)(1)(np.zeros((1, 100)))


# Expected:
# fail_long_copy_changed.py:8:5: error: only an array in memory can be changed, but `v` would need a temporary of a size that is large or not known [NeedsTemporary]
#  8 |     v[0] = 1
#    |     ^
#    = help: a small array has at most 256 elements, and comes from extents of at most 16 or slices of constant width; work on anything longer in an array that is passed as an argument
