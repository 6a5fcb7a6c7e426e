# kernel : void (float* x)
def kernel(x):
    weights = {0: 0.5, 1: 0.25}
