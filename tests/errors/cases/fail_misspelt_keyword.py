def scale(v, factor=2):
    return v * factor


# kernel : void (float* x)
def kernel(x):
    x[idx] = scale(x[idx], facter=3)


# Expected:
# fail_misspelt_keyword.py:7:28: error: `scale` takes no keyword argument `facter` [UnknownKeyword]
#  7 |     x[idx] = scale(x[idx], facter=3)
#    |                            ^^^^^^
#    = help: did you mean `factor`?
# fail_misspelt_keyword.py:1:5: note: `scale` is defined here
#  1 | def scale(v, factor=2):
#    |     ^^^^^
