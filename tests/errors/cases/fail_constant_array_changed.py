import numpy as np

from cudapy import cuda


TABLE = np.arange(4)


# kernel : void (float* x)
def kernel(x):
    table = cuda.const.array_like(TABLE)
    table[0] = 1
