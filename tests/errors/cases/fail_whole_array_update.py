# kernel : void (float* x)
def kernel(x):
    x += 1
