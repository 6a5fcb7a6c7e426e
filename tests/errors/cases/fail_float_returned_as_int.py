# half : int (int n)
def half(n):
    return n / 2


# kernel : void (float* x)
def kernel(x):
    x[idx] = half(idx)


# Expected:
# fail_float_returned_as_int.py:3:12: error: the result of `half` is declared int32, but `n / 2` is a float [NotAsDeclared]
#  3 |     return n / 2
#    |            ^^^^^
#    = help: convert it with `int(...)`, divide integers with `//`, or declare a float
# fail_float_returned_as_int.py:8:14: note: `half` is called from here
#  8 |     x[idx] = half(idx)
#    |              ^^^^^^^^^
