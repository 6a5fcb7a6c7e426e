from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    i = cuda.grid(2)
    if i < len(x):
        x[i] = 0


# Expected:
# fail_grid_not_unpacked.py:7:8: error: an operand of a comparison must be a number, but `i` is a tuple of 2 items [WrongOperand]
#  7 |     if i < len(x):
#    |        ^
#    = help: take one of its items with `[0]`, or unpack it: `x, y = ...`
# fail_grid_not_unpacked.py:6:5: note: `i` becomes a tuple of 2 items here
#  6 |     i = cuda.grid(2)
#    |     ^^^^^^^^^^^^^^^^
