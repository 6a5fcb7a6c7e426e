# kernel : void (float* x)
def kernel(x):
    k = 64
    while k > 0:
        x[k] = 0
        k = k * 0.5


# Expected:
# fail_index_becomes_float_in_loop.py:5:11: error: an index must be an integer, but `k` is a float [WrongOperand]
#  5 |         x[k] = 0
#    |           ^
#    = help: divide integers with `//`, since `/` gives a float; or convert it with `int(...)`
# fail_index_becomes_float_in_loop.py:6:9: note: `k` becomes a float here
#  6 |         k = k * 0.5
#    |         ^^^^^^^^^^^
