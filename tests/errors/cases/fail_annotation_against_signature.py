import cudapy as cp


# kernel : void (float* x)
def kernel(x: cp.Array[cp.int32]):
    x[idx] = 0
