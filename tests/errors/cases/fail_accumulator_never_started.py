# kernel : void (float* x)
def kernel(x):
    for k in range(len(x)):
        total += x[k]


# Expected:
# fail_accumulator_never_started.py:4:9: error: `total` is read here before anything has been assigned to it [ReadBeforeAssigned]
#  4 |         total += x[k]
#    |         ^^^^^
#    = help: give it a value first, as in `total = 0`; a name that a function assigns is its own variable, even if there is one of that name outside
