# kernel : void (float* x)
def kernel(x):
    point = (1, 2) if idx > 0 else (1, 2, 3)


# Expected:
# fail_tuples_of_two_lengths.py:3:13: error: this expression is a tuple of 2 items on one path and a tuple of 3 items on another [TypesDiffer]
#  3 |     point = (1, 2) if idx > 0 else (1, 2, 3)
#    |             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: a value has one type in a kernel: make the two alike, or give each a variable of its own
# fail_tuples_of_two_lengths.py:3:13: note: here it is a tuple of 2 items
#  3 |     point = (1, 2) if idx > 0 else (1, 2, 3)
#    |             ^^^^^^
# fail_tuples_of_two_lengths.py:3:36: note: and here a tuple of 3 items
#  3 |     point = (1, 2) if idx > 0 else (1, 2, 3)
#    |                                    ^^^^^^^^^
