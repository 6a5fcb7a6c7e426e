# kernel : void (float* x)
def kernel(x):
    x[idx] = min(x[idx], 1e100)
