# kernel : void (float* x)
def kernel(x):
    x[0] = x.size()


# Expected:
# fail_shape_called.py:3:12: error: `x.size` is an int, which a kernel cannot call [NotCallable]
#  3 |     x[0] = x.size()
#    |            ^^^^^^
#    = help: drop the parentheses
