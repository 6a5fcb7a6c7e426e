# kernel : void (float* x)
def kernel(x):
    x[idy, idx] = 0


# Expected:
# fail_too_many_indices.py:3:12: error: `x` has 1 dimension, but 2 indices were given [TooManyIndices]
#  3 |     x[idy, idx] = 0
#    |            ^^^
#    = help: pass a 2-dimensional array, or compute the position: `a[row * width + column]`
