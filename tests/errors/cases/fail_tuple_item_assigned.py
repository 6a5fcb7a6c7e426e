# kernel : void (float* x)
def kernel(x):
    point = (0.0, 0.0)
    point[0] = x[idx]
