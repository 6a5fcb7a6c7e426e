# kernel : void (float* x)
def kernel(x):
    found = []
    found.append(x[idx])


# Expected:
# fail_list_append.py:4:11: error: the list method `append` is unsupported in a kernel [Unsupported]
#  4 |     found.append(x[idx])
#    |           ^^^^^^
#    = help: a list keeps its length here: use `np.zeros(size)` and a count
