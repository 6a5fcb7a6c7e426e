import cudapy as cp
from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    tile = cuda.shared.array(blockDim.x, cp.float32)


# Expected:
# fail_shared_size_not_constant.py:7:30: error: the size of `cuda.shared.array` must be a constant, but `blockDim.x` is known only when the kernel runs [NotConstant]
#  7 |     tile = cuda.shared.array(blockDim.x, cp.float32)
#    |                              ^^^^^^^^^^
#    = help: use a literal or a global; or give the size 0 here, and `shared_bytes=` at the launch
