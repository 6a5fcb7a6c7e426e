WEIGHTS = {0: 0.5, 1: 0.25}


# kernel : void (float* x)
def kernel(x):
    x[idx] = WEIGHTS[idx]


# Expected:
# fail_captured_dict.py:6:14: error: `WEIGHTS` is a dict, which cannot be indexed [NotIndexable]
#  6 |     x[idx] = WEIGHTS[idx]
#    |              ^^^^^^^
#    = help: make it a tuple or a NumPy array
