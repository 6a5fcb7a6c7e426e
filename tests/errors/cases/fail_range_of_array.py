# kernel : void (float* x)
def kernel(x):
    for k in range(x):
        x[k] = 0


# Expected:
# fail_range_of_array.py:3:20: error: `range` takes integers, but `x` is a float32 array [WrongOperand]
#  3 |     for k in range(x):
#    |                    ^
#    = help: to run over its indices, write `range(len(x))`
