# kernel : void (int* where, float* x)
def kernel(where, x):
    x[where.reshape(300)] = 0


# Expected:
# fail_index_array.py:3:7: error: a small array is needed here, but `where.reshape(300)` would need a temporary of a size that is large or not known [NeedsTemporary]
#  3 |     x[where.reshape(300)] = 0
#    |       ^^^^^^^^^^^^^^^^^^
#    = help: a small array has at most 256 elements, and comes from extents of at most 16 or slices of constant width; work on anything longer in an array that is passed as an argument
