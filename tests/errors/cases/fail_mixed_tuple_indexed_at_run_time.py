# kernel : void (float* x)
def kernel(x):
    x[idx] = (1.5, x)[idx]


# Expected:
# fail_mixed_tuple_indexed_at_run_time.py:3:14: error: the items of `(1.5, x)` are not all alike, so its index must be a constant [ItemsDiffer]
#  3 |     x[idx] = (1.5, x)[idx]
#    |              ^^^^^^^^^^^^^
#    = help: index it with a literal, unpack it, or loop over it with `for item in ...`
