# kernel : void (float* x)
def kernel(x):
    k = 64
    while k > 0:
        x[k] = 0
        k = k * 0.5
