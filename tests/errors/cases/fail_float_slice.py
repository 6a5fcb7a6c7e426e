# kernel : void (float* x)
def kernel(x):
    x[: len(x) / 2] = 0


# Expected:
# fail_float_slice.py:3:9: error: a bound of a slice must be an integer, but `len(x) / 2` is a float [WrongOperand]
#  3 |     x[: len(x) / 2] = 0
#    |         ^^^^^^^^^^
#    = help: divide integers with `//`, since `/` gives a float; or convert it with `int(...)`
