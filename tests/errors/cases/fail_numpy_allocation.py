import numpy as np


# kernel : void (float* x)
def kernel(x):
    scratch = np.zeros(4)
