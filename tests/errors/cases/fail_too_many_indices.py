# kernel : void (float* x)
def kernel(x):
    x[idy, idx] = 0
