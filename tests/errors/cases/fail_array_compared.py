# kernel : void (float* x)
def kernel(x):
    if x > 0:
        x[0] = 1


# Expected:
# fail_array_compared.py:3:8: error: an operand of a comparison must be a number, but `x` is a float32 array [WrongOperand]
#  3 |     if x > 0:
#    |        ^
#    = help: a thread works on one element at a time: index the array, as in `x[idx]`
