# kernel : void (float* x)
def kernel(x):
    x[idx] = sqrt(x[idx])


# Expected:
# fail_math_function_without_module.py:3:14: error: the name `sqrt` is not defined [UnknownName]
#  3 |     x[idx] = sqrt(x[idx])
#    |              ^^^^
#    = help: did you mean `math.sqrt`?
