# kernel : void (float* x)
def kernel(x):
    if x:
        x[0] = 1


# Expected:
# fail_array_as_condition.py:3:8: error: a condition must be a bool or a number, but `x` is a float32 array [WrongOperand]
#  3 |     if x:
#    |        ^
#    = help: test one element, or use `any()`, `all()` or `len()`
