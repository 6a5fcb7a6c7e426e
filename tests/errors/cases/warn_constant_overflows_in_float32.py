# kernel : void (float* x)
def kernel(x):
    x[idx] = min(x[idx], 1e100)


# Expected:
# warn_constant_overflows_in_float32.py:3:14: warning: the constant 1e+100 becomes infinity in float32 [ConstantLost]
#  3 |     x[idx] = min(x[idx], 1e100)
#    |              ^^^^^^^^^^^^^^^^^^
#    = help: use a constant that float32 can hold, or compute in float64: `double(x)`
