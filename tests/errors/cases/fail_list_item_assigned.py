# kernel : void (float* x)
def kernel(x):
    window = [0.0] * 3
    window[0] = x[idx]
