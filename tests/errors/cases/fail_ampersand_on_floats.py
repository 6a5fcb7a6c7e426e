# kernel : void (float* x)
def kernel(x):
    if x[idx] > 0 & x[idx] < 1:
        x[idx] = 0


# Expected:
# fail_ampersand_on_floats.py:3:21: error: an operand of `&` must be an integer, but `x[idx]` is a float32 [WrongOperand]
#  3 |     if x[idx] > 0 & x[idx] < 1:
#    |                     ^^^^^^
#    = help: to combine conditions, write `and` or `or`; otherwise convert it with `int()`
