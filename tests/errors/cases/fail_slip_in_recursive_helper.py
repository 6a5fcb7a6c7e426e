def depth(n):
    return 0 if n == 0 else depth(n - 1) + step


# kernel : void (float* x)
def kernel(x):
    x[idx] = depth(1000)


# Expected:
# fail_slip_in_recursive_helper.py:2:44: error: the name `step` is not defined [UnknownName]
#  2 |     return 0 if n == 0 else depth(n - 1) + step
#    |                                            ^^^^
#    = help: define it before the kernel is compiled, or pass it as an argument
# fail_slip_in_recursive_helper.py:7:14: note: `depth` is called from here
#  7 |     x[idx] = depth(1000)
#    |              ^^^^^^^^^^^
