def twice(v):
    v * 2


# kernel : void (float* x)
def kernel(x):
    x[idx] = twice(x[idx])


# Expected:
# fail_helper_without_return.py:7:14: error: a value stored as float32 must be a number, but `twice(x[idx])` is None [MissingResult]
#  7 |     x[idx] = twice(x[idx])
#    |              ^^^^^^^^^^^^^
#    = help: the function that gave it has no `return` with a value
