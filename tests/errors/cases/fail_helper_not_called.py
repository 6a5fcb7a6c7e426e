def one():
    return 1


# kernel : void (float* x)
def kernel(x):
    x[idx] = one + 1


# Expected:
# fail_helper_not_called.py:7:14: error: an operand of `+` must be a number, but `one` is a function [WrongOperand]
#  7 |     x[idx] = one + 1
#    |              ^^^
#    = help: call it: `one(...)`
