# kernel : void (float* x)
def kernel(x):
    x[idx] = min(x[idx], 1e100)


# Expected:
# line 3: the constant 1e+100 becomes infinity in float32; use a constant that float32 can hold, or compute in float64: `double(x)`
