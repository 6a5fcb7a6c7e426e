import cudapy as cp


# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx].view(cp.int64)


# Expected:
# fail_view_of_another_size.py:6:26: error: a number of type float32 can be viewed only as an integer or float type of the same size [WrongView]
#  6 |     x[idx] = x[idx].view(cp.int64)
#    |                          ^^^^^^^^
#    = help: cast it first, as in `cp.float32(x).view(cp.int32)`
