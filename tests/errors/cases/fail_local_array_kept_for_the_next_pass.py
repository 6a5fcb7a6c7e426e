import cudapy as cp
from cudapy import cuda


def step(pair):
    following = cuda.local.array(2, cp.float64)
    following[0] = pair[1]
    following[1] = pair[0] + pair[1]
    return following


# kernel : void (double* x)
def kernel(x):
    pair = x
    for _ in range(3):
        pair = step(pair)
    x[0] = pair[0]


# Expected:
# line 6: each pass of the loop gets the same memory for this array, so it overwrites the one that is kept from the pass before; make two arrays before the loop, and swap them: `old, new = new, old`
