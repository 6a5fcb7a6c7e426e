# kernel : void (float* x)
def kernel(x):
    x[idx] = math.sqr(x[idx])


# Expected:
# fail_misspelt_math_function.py:3:19: error: `math.sqr` does not exist, or is unsupported in a kernel [UnknownBuiltin]
#  3 |     x[idx] = math.sqr(x[idx])
#    |                   ^^^
#    = help: did you mean `sqrt`?
