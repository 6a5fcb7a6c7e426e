# kernel : void (float* x)
def kernel(x):
    for k in range(x):
        x[k] = 0
