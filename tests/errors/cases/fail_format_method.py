# kernel : void (float* x)
def kernel(x):
    print("{}".format(x[idx]))


# Expected:
# fail_format_method.py:3:16: error: the string method `format` is unsupported in a kernel [Unsupported]
#  3 |     print("{}".format(x[idx]))
#    |                ^^^^^^
#    = help: use an f-string: `f"{x:.2f}"`
