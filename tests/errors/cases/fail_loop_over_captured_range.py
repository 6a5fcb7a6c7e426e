STEPS = range(3)


# kernel : void (float* x)
def kernel(x):
    for k in STEPS:
        x[k] = 0


# Expected:
# fail_loop_over_captured_range.py:6:14: error: `STEPS` is a range of the host's, which a kernel cannot run over [NotIterable]
#  6 |     for k in STEPS:
#    |              ^^^^^
#    = help: make it a tuple or a NumPy array, or write a `range(...)` in the kernel
