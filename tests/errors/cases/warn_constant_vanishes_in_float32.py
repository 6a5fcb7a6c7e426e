# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx] / (x[idx] + 1e-60)
