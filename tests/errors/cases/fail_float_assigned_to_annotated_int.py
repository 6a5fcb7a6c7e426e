# kernel : void (float* x)
def kernel(x):
    n: int = 0
    n = x[idx]
