# kernel : void (float a, float* x)
def kernel(a, x):
    x[idx] = a[idx]


# Expected:
# fail_number_indexed.py:3:14: error: `a` is a float32, which cannot be indexed [NotIndexable]
#  3 |     x[idx] = a[idx]
#    |              ^
#    = help: use it without an index, or pass an array: a signature writes one as `float*`
