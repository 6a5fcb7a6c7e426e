# kernel : void (float* x)
def kernel(x):
    x[threadidx.x] = 1
