import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    tile = cuda.shared.array((128, 128), cp.float64)
