# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x[idx] = pow(base=2, 3)


# Expected:
# fail_positional_after_keyword.py:4:26: error: a positional argument follows a keyword argument [ArgumentOrder]
#  4 |     x[idx] = pow(base=2, 3)
#    |                          ^
#    = help: move it before the keyword arguments
