# kernel : void (float* x)
def kernel(x):
    if x:
        x[0] = 1
