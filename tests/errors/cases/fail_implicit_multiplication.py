# kernel : void (float* x)
def kernel(x):
    x[idx] = 2(x[idx] + 1)
