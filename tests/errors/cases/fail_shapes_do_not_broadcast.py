import numpy as np


# kernel : void (float* out)
def kernel(out):
    out[idx] = (np.ones((2, 3)) + np.ones(2)).sum()


# Expected:
# fail_shapes_do_not_broadcast.py:6:17: error: operands could not be broadcast together with shapes (2, 3) (2,) [ShapeMismatch]
#  6 |     out[idx] = (np.ones((2, 3)) + np.ones(2)).sum()
#    |                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: from the last axis back, their extents must be equal or 1
