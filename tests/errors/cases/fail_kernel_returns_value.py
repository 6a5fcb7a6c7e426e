# kernel : void (float* x)
def kernel(x):
    return x[idx] * 2


# Expected:
# fail_kernel_returns_value.py:3:12: error: the kernel `kernel` returns a value, but a kernel has no result [KernelReturnsValue]
#  3 |     return x[idx] * 2
#    |            ^^^^^^^^^^
#    = help: store the value in an array that is passed as an argument: `out[idx] = ...`
