# kernel : void (float* x, float* y)
def kernel(x, y):
    pairs = zip(x, y)
    x[0] = sum(a for a, b in pairs)
    y[0] = sum(b for a, b in pairs)
