# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    if idx == 0
        x[0] = 1


# Expected:
# fail_colon_missing.py:4:16: error: invalid syntax: expected `:`, but found the end of the line [Syntax]
#  4 |     if idx == 0
#    |                ^
#    = help: end the `if` line with a colon
