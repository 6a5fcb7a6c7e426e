import numpy as np


# kernel : void (float* out)
def kernel(out):
    v = np.array([0, 0, 0])
    v += out[idx]


# Expected:
# fail_float_added_to_int_array.py:7:5: error: the result is float64, which NumPy will not put in place of the int64 of `v` [WrongOperand]
#  7 |     v += out[idx]
#    |     ^^^^^^^^^^^^^
#    = help: make a new array, as in `a = a + b`; or give the first one a wider type
