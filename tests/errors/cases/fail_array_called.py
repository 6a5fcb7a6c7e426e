# kernel : void (float* x)
def kernel(x):
    x[idx] = x(idx)


# Expected:
# fail_array_called.py:3:14: error: `x` is a float32 array, which a kernel cannot call [NotCallable]
#  3 |     x[idx] = x(idx)
#    |              ^
#    = help: to index it, use square brackets
