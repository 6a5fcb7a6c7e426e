from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.atomic.or_(x, idx, 1)


# Expected:
# fail_atomic_or_on_floats.py:6:21: error: `cuda.atomic.or_` does not work on elements of type float32 [AtomicElement]
#  6 |     cuda.atomic.or_(x, idx, 1)
#    |                     ^
#    = help: use an array of integers or, but for the bit operations, floats
