def blend(a, b, t):
    return a + t * (b - a)


# kernel : void (float* x)
def kernel(x):
    x[idx] = blend(x[idx], 1)


# Expected:
# fail_missing_argument.py:7:14: error: this call of `blend` lacks the argument `t` [MissingArgument]
#  7 |     x[idx] = blend(x[idx], 1)
#    |              ^^^^^^^^^^^^^^^^
#    = help: call it as `blend(a, b, t)`
# fail_missing_argument.py:1:5: note: `blend` is defined here
#  1 | def blend(a, b, t):
#    |     ^^^^^
