from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    window = cuda.local.array(8)
