# kernel : void (float* x)
def kernel(x):
    return x[idx] * 2
