import numpy as np

import cudapy as cp


def kernel(x):
    a = b = x[idx] * 2
    a += 1
    x[idx] = b


def run():
    cp.compile(kernel)(1)(np.zeros((1, 100)))


# Expected:
# fail_long_expression_changed_under_another_name.py:9:5: error: this expression on long views has been changed under another name [NeedsTemporary]
#  9 |     x[idx] = b
#    |     ^^^^^^
#    = help: such an expression has no memory, and is computed at each use; store it in an array first
