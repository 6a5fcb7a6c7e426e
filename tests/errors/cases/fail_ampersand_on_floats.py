# kernel : void (float* x)
def kernel(x):
    if x[idx] > 0 & x[idx] < 1:
        x[idx] = 0
