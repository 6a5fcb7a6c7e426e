# kernel : void (float* x)
def kernel(x):
    x[0] = x.length
