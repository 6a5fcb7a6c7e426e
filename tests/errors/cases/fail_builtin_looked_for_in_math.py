# kernel : void (float* x)
def kernel(x):
    x[idx] = math.abs(x[idx])
