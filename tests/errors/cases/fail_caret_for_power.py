# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx] ^ 2


# Expected:
# fail_caret_for_power.py:3:14: error: an operand of `^` must be an integer, but `x[idx]` is a float32 [WrongOperand]
#  3 |     x[idx] = x[idx] ^ 2
#    |              ^^^^^^
#    = help: for a power, write `**`; `^` is exclusive or
