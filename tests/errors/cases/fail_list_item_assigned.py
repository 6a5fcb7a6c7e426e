# kernel : void (float* x)
def kernel(x):
    window = [0.0] * 3
    window[0] = x[idx]


# Expected:
# fail_list_item_assigned.py:4:5: error: changing an item of a list is unsupported in a kernel [Unsupported]
#  4 |     window[0] = x[idx]
#    |     ^^^^^^^^^
#    = help: make it an array: `cuda.local.array(size, dtype)`
