from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    x[cuda.grid()] = 1


# Expected:
# fail_grid_without_argument.py:6:7: error: this call of `cuda.grid` lacks the argument `ndim` [MissingArgument]
#  6 |     x[cuda.grid()] = 1
#    |       ^^^^^^^^^^^
#    = help: call it as `cuda.grid(ndim)`
