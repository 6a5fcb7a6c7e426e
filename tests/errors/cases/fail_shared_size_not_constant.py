import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    tile = cuda.shared.array(blockDim.x, cp.float32)
