# kernel : void (float* x)
def kernel(x):
    middle = len(x) / 2
    x[0] = x[middle]


# Expected:
# fail_float_index.py:4:14: error: an index must be an integer, but `middle` is a float [WrongOperand]
#  4 |     x[0] = x[middle]
#    |              ^^^^^^
#    = help: divide integers with `//`, since `/` gives a float; or convert it with `int(...)`
# fail_float_index.py:3:5: note: `middle` becomes a float here
#  3 |     middle = len(x) / 2
#    |     ^^^^^^^^^^^^^^^^^^^
