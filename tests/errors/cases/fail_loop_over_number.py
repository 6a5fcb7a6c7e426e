# kernel : void (float* x)
def kernel(x):
    for k in len(x):
        x[k] = 0
