# kernel : void (uint64* hashes, double* x)
def kernel(hashes, x):
    x[idx] = hashes[idx] / 2**64


# Expected:
# line 3: `2**64` wraps at 64 bits before it becomes a float; write it with a float, as in `2.0**64`
