# kernel : void (float* x)
def kernel(x):
    print("%f" % x[idx])


# Expected:
# fail_percent_format.py:3:11: error: formatting with `%` is unsupported in a kernel [Unsupported]
#  3 |     print("%f" % x[idx])
#    |           ^^^^^^^^^^^^^
#    = help: use an f-string: `f"{x:.2f}"`
