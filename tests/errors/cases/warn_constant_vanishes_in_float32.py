# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx] / (x[idx] + 1e-60)


# Expected:
# line 3: the constant 1e-60 becomes 0 in float32; use a constant that float32 can hold, or compute in float64: `double(x)`
