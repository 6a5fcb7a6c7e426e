WEIGHTS = {0: 0.5, 1: 0.25}


# kernel : void (float* x)
def kernel(x):
    x[idx] = WEIGHTS[idx]
