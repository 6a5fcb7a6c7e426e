# kernel : void (float* x)
def kernel(x):
    table = (0,) * 100_000


# Expected:
# fail_tuple_too_large.py:3:13: error: this tuple is too large [ValueTooLarge]
#  3 |     table = (0,) * 100_000
#    |             ^^^^^^^^^^^^^^
#    = help: keep so much data in an array
