# kernel : void (float* x)
def kernel(x):
    x[threadIdx] = 1
