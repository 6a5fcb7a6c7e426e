from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    window = cuda.local.array(8)


# Expected:
# fail_local_without_dtype.py:6:14: error: this call of `cuda.local.array` lacks the argument `dtype` [MissingArgument]
#  6 |     window = cuda.local.array(8)
#    |              ^^^^^^^^^^^^^^^^^^^
#    = help: call it as `cuda.local.array(shape, dtype, alignment=...)`
