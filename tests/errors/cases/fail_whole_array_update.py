# kernel : void (float* x)
def kernel(x):
    x += 1


# Expected:
# fail_whole_array_update.py:3:5: error: an operand of `+` must be a number, but `x` is a float32 array [WrongOperand]
#  3 |     x += 1
#    |     ^
#    = help: a thread works on one element at a time: index the array, as in `x[idx]`
