def clamp(v):
    if v > 1:
        return 1


# kernel : void (float* x)
def kernel(x):
    x[idx] = clamp(x[idx])


# Expected:
# fail_path_without_result.py:8:14: error: the result of `clamp` is used here, but on one path there is no result [MissingResult]
#  8 |     x[idx] = clamp(x[idx])
#    |              ^^^^^^^^^^^^^
#    = help: end every path of the function with `return` and a value
# fail_path_without_result.py:1:5: note: this path gives no result
#  1 | def clamp(v):
#    |     ^^^^^
# fail_path_without_result.py:3:16: note: this one gives an int
#  3 |         return 1
#    |                ^
