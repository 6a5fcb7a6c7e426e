# kernel : void (float* x)
def kernel(x):
    x[idx] = math.sqr(x[idx])
