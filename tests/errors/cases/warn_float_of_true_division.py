# kernel : void (int* n, float* x)
def kernel(n, x):
    x[idx] = float(n[idx] / 2)


# Expected:
# warn_float_of_true_division.py:3:20: warning: `/` already gives a float, with its fraction [NeedlessFloat]
#  3 |     x[idx] = float(n[idx] / 2)
#    |                    ^^^^^^^^^^
#    = help: write `float(i // j)` to drop the fraction as Python 2 did; or just `i / j`
