def square(v):
    return v * v


# kernel : void (float* x)
def kernel(x):
    x[idx] = sqare(x[idx])


# Expected:
# fail_misspelt_helper.py:7:14: error: the name `sqare` is not defined [UnknownName]
#  7 |     x[idx] = sqare(x[idx])
#    |              ^^^^^
#    = help: did you mean `square`?
