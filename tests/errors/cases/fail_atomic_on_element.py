from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.atomic.add(x[0], 0, 1)


# Expected:
# fail_atomic_on_element.py:6:21: error: `cuda.atomic.add` takes an array and an index, but `x[0]` is a float32 [AtomicTarget]
#  6 |     cuda.atomic.add(x[0], 0, 1)
#    |                     ^^^^
#    = help: write `cuda.atomic.add(a, i, ...)`, not `cuda.atomic.add(a[i], ...)`
