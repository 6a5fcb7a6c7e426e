# kernel : void (float* x)
def kernel(x):
    x[idx] = 2(x[idx] + 1)


# Expected:
# fail_implicit_multiplication.py:3:14: error: `2` is an int, which a kernel cannot call [NotCallable]
#  3 |     x[idx] = 2(x[idx] + 1)
#    |              ^
#    = help: to multiply, write `*`; if a function is meant, a variable hides its name
