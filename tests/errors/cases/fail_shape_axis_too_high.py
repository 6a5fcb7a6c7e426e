# kernel : void (float* x)
def kernel(x):
    x[0] = x.shape[1]


# Expected:
# fail_shape_axis_too_high.py:3:20: error: the index `1` is out of range for a tuple of 1 item
#  3 |     x[0] = x.shape[1]
#    |                    ^
#    = help: indices count from 0, so the last is 0
