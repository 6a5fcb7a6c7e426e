def area(r):
    return PI * r * r


def ring(outer, inner):
    return area(outer) - area(inner)


# kernel : void (float* x)
def kernel(x):
    x[idx] = ring(x[idx], 1)


# Expected:
# fail_error_two_calls_down.py:2:12: error: the name `PI` is not defined [UnknownName]
#  2 |     return PI * r * r
#    |            ^^
#    = help: define it before the kernel is compiled, or pass it as an argument
# fail_error_two_calls_down.py:6:12: note: `area` is called from here
#  6 |     return area(outer) - area(inner)
#    |            ^^^^^^^^^^^
# fail_error_two_calls_down.py:11:14: note: `ring` is called from here
#  11 |     x[idx] = ring(x[idx], 1)
#     |              ^^^^^^^^^^^^^^^
