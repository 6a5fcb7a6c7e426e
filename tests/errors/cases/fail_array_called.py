# kernel : void (float* x)
def kernel(x):
    x[idx] = x(idx)
