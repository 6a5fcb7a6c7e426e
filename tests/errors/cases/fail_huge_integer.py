# kernel : void (float* x)
def kernel(x):
    x[idx] = 100000000000000000000
