# kernel : void (float** m)
def kernel(m):
    m[0][0] = m.shape[1]


# Expected:
# fail_shape_of_ragged_array.py:3:15: error: `shape` needs an array with rows of one length, but `m` is an array of float32 arrays [RaggedArray]
#  3 |     m[0][0] = m.shape[1]
#    |               ^
#    = help: use `len(a)` and `len(a[i])`, and take one row at a time
