# kernel : void (float* x, float* y)
def kernel(x, y):
    y[idx] = 2 * x


# Expected:
# fail_whole_array_arithmetic.py:3:14: error: a value stored as float32 must be a number, but `2 * x` is a whole array [WrongOperand]
#  3 |     y[idx] = 2 * x
#    |              ^^^^^
#    = help: a thread usually works on one element: index the arrays in it, as in `a[idx]`; or reduce it, as with `.sum()`
