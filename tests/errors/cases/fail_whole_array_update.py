# kernel : void (float* x)
def kernel(x):
    x += 1


# Expected:
# fail_whole_array_update.py:3:5: error: an operand of `+` must be a number, but `x` is a float32 array
#  3 |     x += 1
#    |     ^
#    = help: a thread works on one element at a time: index the array, as in `x[idx]`
# fail_whole_array_update.py:2:12: note: `x` becomes a float32 array here
#  2 | def kernel(x):
#    |            ^
