def blend(a, b, t):
    return a + t * (b - a)


# kernel : void (float* x)
def kernel(x):
    x[idx] = blend(x[idx], 1)
