# kernel : void (float* x)
def kernel(x):
    for k in range(len(x) / 2):
        x[k] = 0
