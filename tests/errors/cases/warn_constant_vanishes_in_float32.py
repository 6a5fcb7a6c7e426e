# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx] / (x[idx] + 1e-60)


# Expected:
# warn_constant_vanishes_in_float32.py:3:24: warning: the constant 1e-60 becomes 0 in float32 [ConstantLost]
#  3 |     x[idx] = x[idx] / (x[idx] + 1e-60)
#    |                        ^^^^^^^^^^^^^^
#    = help: use a constant that float32 can hold, or compute in float64: `double(x)`
