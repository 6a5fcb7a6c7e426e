from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    x[cuda.grid(4)] = 1


# Expected:
# fail_grid_of_four.py:6:17: error: a grid has 1, 2 or 3 dimensions [WrongValue]
#  6 |     x[cuda.grid(4)] = 1
#    |                 ^
#    = help: write `i = cuda.grid(1)` or `x, y = cuda.grid(2)`
