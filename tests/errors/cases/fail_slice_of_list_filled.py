import cudapy as cp


def kernel(items):
    items[:] = 0


def run():
    cp.compile(kernel)(1)([1, 2])


# Expected:
# fail_slice_of_list_filled.py:5:16: error: a slice of a list takes a sequence, but `0` is an int [ListAsArray]
#  5 |     items[:] = 0
#    |                ^
#    = help: assign to each item in a loop, or pass a NumPy array
