# kernel : void (float* x)
def kernel(x):
    for k in range(len(x) / 2):
        x[k] = 0


# Expected:
# fail_float_range.py:3:20: error: an argument of `range` must be an integer, but `len(x) / 2` is a float [WrongOperand]
#  3 |     for k in range(len(x) / 2):
#    |                    ^^^^^^^^^^
#    = help: divide integers with `//`, since `/` gives a float; or convert it with `int(...)`
