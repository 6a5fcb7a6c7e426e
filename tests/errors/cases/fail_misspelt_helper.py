def square(v):
    return v * v


# kernel : void (float* x)
def kernel(x):
    x[idx] = sqare(x[idx])
