# kernel : void (float* x)
def kernel(x):
    squares = [v * v for v in x]


# Expected:
# fail_list_comprehension_of_unknown_length.py:3:31: error: a list or tuple of varying length is unsupported in a kernel [Unsupported]
#  3 |     squares = [v * v for v in x]
#    |                               ^
#    = help: use a loop; or give a generator expression to `sum`, `min`, `max`, `any` or `all`
