import cudapy as cp


def kernel(items):
    tail = items[1:]
    tail[0] = 5


def run():
    cp.compile(kernel)(1)([1, 2])


# Expected:
# fail_slice_of_list_changed.py:5:12: error: this slice of a list is a copy in Python, which a kernel cannot change [ListSliceChanged]
#  5 |     tail = items[1:]
#    |            ^^^^^^^^^
#    = help: index the list itself, or pass a NumPy array, whose slices are views
# fail_slice_of_list_changed.py:6:5: note: it is changed here
#  6 |     tail[0] = 5
#    |     ^^^^^^^
