# kernel : void (float* x)
def kernel(x):
    x[idx] = float32(1)
