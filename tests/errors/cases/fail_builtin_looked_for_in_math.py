# kernel : void (float* x)
def kernel(x):
    x[idx] = math.abs(x[idx])


# Expected:
# fail_builtin_looked_for_in_math.py:3:19: error: `math.abs` does not exist, or is unsupported in a kernel [UnknownBuiltin]
#  3 |     x[idx] = math.abs(x[idx])
#    |                   ^^^
#    = help: use the builtin `abs`
