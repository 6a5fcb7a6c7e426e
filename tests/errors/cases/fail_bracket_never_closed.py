# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x[idx] = (1 + 2


# Expected:
# fail_bracket_never_closed.py:4:14: error: this `(` is never closed [Bracket]
#  4 |     x[idx] = (1 + 2
#    |              ^
#    = help: add the missing `)`
