from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.synchthreads()
