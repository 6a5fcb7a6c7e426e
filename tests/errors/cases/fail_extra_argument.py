# kernel : void (float* x)
def kernel(x):
    x[idx] = math.sqrt(x[idx], 2)


# Expected:
# fail_extra_argument.py:3:32: error: `math.sqrt` takes 1 argument, but 2 were given [ExtraArgument]
#  3 |     x[idx] = math.sqrt(x[idx], 2)
#    |                                ^
#    = help: call it as `math.sqrt(x)`
