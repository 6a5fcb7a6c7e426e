# kernel : void (float* x)
def kernel(x):
    weights = {0: 0.5, 1: 0.25}


# Expected:
# fail_dict_literal.py:3:15: error: a dict is unsupported in a kernel [Unsupported]
#  3 |     weights = {0: 0.5, 1: 0.25}
#    |               ^^^^^^^^^^^^^^^^^
#    = help: use a tuple or an array as a table, or a `@cp.struct` for named fields
