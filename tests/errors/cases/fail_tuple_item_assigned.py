# kernel : void (float* x)
def kernel(x):
    point = (0.0, 0.0)
    point[0] = x[idx]


# Expected:
# fail_tuple_item_assigned.py:4:5: error: `point` is a tuple, whose items cannot be changed [Immutable]
#  4 |     point[0] = x[idx]
#    |     ^^^^^^^^
#    = help: build a new tuple, or use an array
