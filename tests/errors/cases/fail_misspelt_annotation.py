import cudapy as cp


# kernel : void (float* x)
def kernel(x):
    total: cp.flaot32 = 0
