# kernel : void (float* x)
def kernel(x):
    item = 0.0
    if idx > 0:
        item = x
    x[idx] = item


# Expected:
# fail_array_or_number.py:6:14: error: `item` is a float32 array on one path and a float on another [TypesDiffer]
#  6 |     x[idx] = item
#    |              ^^^^
#    = help: a value has one type in a kernel: make the two alike, or give each a variable of its own
# fail_array_or_number.py:5:9: note: here it is a float32 array
#  5 |         item = x
#    |         ^^^^^^^^
# fail_array_or_number.py:3:5: note: and here a float
#  3 |     item = 0.0
#    |     ^^^^^^^^^^
