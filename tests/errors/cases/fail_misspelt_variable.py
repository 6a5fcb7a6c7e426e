# kernel : void (float* x)
def kernel(x):
    total = 0
    for k in range(len(x)):
        total += x[k]
    x[0] = totl


# Expected:
# fail_misspelt_variable.py:6:12: error: the name `totl` is not defined [UnknownName]
#  6 |     x[0] = totl
#    |            ^^^^
#    = help: did you mean `total`?
