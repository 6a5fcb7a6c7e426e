# kernel : void (float a, float* x)
def kernel(a, x):
    x[idx] = a[idx]
