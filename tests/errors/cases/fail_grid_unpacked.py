from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    i, j = cuda.grid(1)


# Expected:
# fail_grid_unpacked.py:6:12: error: 2 values are needed here, but `cuda.grid(1)` is just an int [WrongUnpacking]
#  6 |     i, j = cuda.grid(1)
#    |            ^^^^^^^^^^^^
#    = help: give one value for each target; to give them all the same, write `x = y = ...`
