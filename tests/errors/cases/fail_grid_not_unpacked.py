from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    i = cuda.grid(2)
    if i < len(x):
        x[i] = 0
