# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    for (i = 0; i < 4; i++):
        x[i] = 1


# Expected:
# fail_c_for_loop.py:4:9: error: invalid syntax: this is C's `for` [OtherLanguage]
#  4 |     for (i = 0; i < 4; i++):
#    |         ^
#    = help: write `for i in range(start, stop):`
