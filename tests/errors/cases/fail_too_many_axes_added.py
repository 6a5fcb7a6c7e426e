# kernel : void (float* x)
def kernel(x):
    y = x[(None,) * 32]


# Expected:
# fail_too_many_axes_added.py:3:11: error: this view has too many dimensions [TooManyDimensions]
#  3 |     y = x[(None,) * 32]
#    |           ^^^^^^^^^^^^
