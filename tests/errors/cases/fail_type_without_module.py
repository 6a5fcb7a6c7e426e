# kernel : void (float* x)
def kernel(x):
    x[idx] = float32(1)


# Expected:
# fail_type_without_module.py:3:14: error: the name `float32` is not defined [UnknownName]
#  3 |     x[idx] = float32(1)
#    |              ^^^^^^^
#    = help: write `cp.float32`, or add `from cudapy import float32`
