# kernel : void (float* x)
def kernel(x):
    if x > 0:
        x[0] = 1


# Expected:
# fail_array_compared.py:3:8: error: a condition must be a bool or a number, but `x > 0` is a whole array [WrongOperand]
#  3 |     if x > 0:
#    |        ^^^^^
#    = help: test one element, or use `any()`, `all()` or `len()`
