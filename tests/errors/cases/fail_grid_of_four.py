from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    x[cuda.grid(4)] = 1
