# kernel : void (float* x)
def kernel(x):
    for k in len(x):
        x[k] = 0


# Expected:
# fail_loop_over_number.py:3:14: error: `len(x)` is an int, which has no items to run over [NotIterable]
#  3 |     for k in len(x):
#    |              ^^^^^^
#    = help: to count up to it, write `range(len(x))`
