# kernel : void (int* where, float* x)
def kernel(where, x):
    x[where] = 0


# Expected:
# fail_index_array.py:3:7: error: indexing with an int32 array is unsupported in a kernel [Unsupported]
#  3 |     x[where] = 0
#    |       ^^^^^
#    = help: index one element at a time, as in `a[where[idx]]` or `a[i, j]`
