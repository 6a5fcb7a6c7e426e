# kernel : void (float* x)
def kernel(x):
    if x > 0:
        x[0] = 1
