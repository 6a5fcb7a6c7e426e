def twice(v):
    v * 2


# kernel : void (float* x)
def kernel(x):
    x[idx] = twice(x[idx])
