# kernel : void (float* x)
def kernel(x):
    x[: len(x) / 2] = 0
