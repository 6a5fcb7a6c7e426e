# kernel : void (int n, float* x)
def kernel(n, x):
    if n is idx:
        x[idx] = 0


# Expected:
# fail_is_on_numbers.py:3:8: error: `is` between an int and an int is unsupported in a kernel [Unsupported]
#  3 |     if n is idx:
#    |        ^^^^^^^^
#    = help: compare values with `==`; `is` serves for None
