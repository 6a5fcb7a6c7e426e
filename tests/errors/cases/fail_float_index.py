# kernel : void (float* x)
def kernel(x):
    middle = len(x) / 2
    x[0] = x[middle]
