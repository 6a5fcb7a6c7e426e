import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    left = cuda.shared.array((64, 64), cp.float64)
    right = cuda.shared.array((64, 64), cp.float64)
