# kernel : void (float* x, float* y)
def kernel(x, y):
    y[idx] = 2 * x


# Expected:
# fail_whole_array_arithmetic.py:3:18: error: an operand of `*` must be a number, but `x` is a float32 array [WrongOperand]
#  3 |     y[idx] = 2 * x
#    |                  ^
#    = help: a thread works on one element at a time: index the array, as in `x[idx]`
