# half : int (int n)
def half(n):
    return n / 2


# kernel : void (float* x)
def kernel(x):
    x[idx] = half(idx)
