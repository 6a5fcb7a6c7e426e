# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x[idx] = 0.5f


# Expected:
# fail_float_suffix.py:4:14: error: `0.5f` is not a valid number [Literal]
#  4 |     x[idx] = 0.5f
#    |              ^^^^
#    = help: Python 3 numbers have no suffix; write `0.5`
