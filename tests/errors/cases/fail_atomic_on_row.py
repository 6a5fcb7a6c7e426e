from cudapy import cuda


# kernel : void (int[:, :] counts)
def kernel(counts):
    cuda.atomic.add(counts, idx, 1)


# Expected:
# fail_atomic_on_row.py:6:29: error: this index does not select one element of a 2-dimensional int32 array [AtomicTarget]
#  6 |     cuda.atomic.add(counts, idx, 1)
#    |                             ^^^
#    = help: give a tuple with an index for each dimension: `(i, j)`
