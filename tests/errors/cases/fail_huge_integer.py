# kernel : void (float* x)
def kernel(x):
    x[idx] = 100000000000000000000


# Expected:
# fail_huge_integer.py:3:14: error: this integer does not fit in 64 bits
#  3 |     x[idx] = 100000000000000000000
#    |              ^^^^^^^^^^^^^^^^^^^^^
#    = help: write it as a float, such as `1e20`
