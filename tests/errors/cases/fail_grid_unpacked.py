from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    i, j = cuda.grid(1)
