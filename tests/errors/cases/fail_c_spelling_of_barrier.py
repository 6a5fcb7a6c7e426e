# kernel : void (float* x)
def kernel(x):
    __syncthreads()
