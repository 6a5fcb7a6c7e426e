# kernel : void (float* x)
def kernel(x):
    x[idx] = sqrt(x[idx])
