# kernel : void (float* x, float* y)
def kernel(x, y):
    y[idx] = 2 * x
