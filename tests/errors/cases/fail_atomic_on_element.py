from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.atomic.add(x[0], 0, 1)
