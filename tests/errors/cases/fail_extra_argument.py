# kernel : void (float* x)
def kernel(x):
    x[idx] = math.sqrt(x[idx], 2)
