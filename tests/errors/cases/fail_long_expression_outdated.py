import numpy as np

import cudapy as cp


def kernel(x, out):
    twice = x[idx] * 2
    x[idx] = 0
    out[idx] = twice


def run():
    cp.compile(kernel)(1)(np.zeros((1, 100)), np.zeros((1, 100)))


# Expected:
# fail_long_expression_outdated.py:9:5: error: this uses an expression on long views, and one of their arrays has changed since [NeedsTemporary]
#  9 |     out[idx] = twice
#    |     ^^^^^^^^
#    = help: such an expression has no memory, and is computed at each use; store it in an array first
