import numpy as np


# kernel : void (float* x)
def kernel(x):
    x[idx] = np.random.rand()
