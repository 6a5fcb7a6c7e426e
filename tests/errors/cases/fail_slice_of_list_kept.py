import cudapy as cp


def kernel(items):
    head = items[:1]
    items[0] = 5
    items[1] = head[0]


def run():
    cp.compile(kernel)(1)([1, 2])


# Expected:
# fail_slice_of_list_kept.py:5:12: error: this slice of a list is a copy in Python, which a kernel cannot keep across a store to the list [ListSliceKept]
#  5 |     head = items[:1]
#    |            ^^^^^^^^^
#    = help: read its items before the store, index the list itself, or pass a NumPy array, whose slices are views
# fail_slice_of_list_kept.py:7:16: note: it is read here
#  7 |     items[1] = head[0]
#    |                ^^^^^^^
