import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    pair = cuda.local.array(2, cp.float32)
    pair[:] = 1, 2, 3


# Expected:
# fail_too_many_items_stored.py:8:15: error: 3 items cannot be stored in 2 places [ShapeMismatch]
#  8 |     pair[:] = 1, 2, 3
#    |               ^^^^^^^
#    = help: give as many items as the target has
