# kernel : void (float* x)
def kernel(x):
    x[0] = x.shape[1]


# Expected:
# fail_shape_axis_too_high.py:3:20: error: `x` has 1 dimension, so it has no axis 1 [IndexOutOfRange]
#  3 |     x[0] = x.shape[1]
#    |                    ^
#    = help: axes count from 0; for more of them, pass an array of more dimensions: a signature writes one as `float[:, :]`
