# kernel : void (uint64* hashes, double* x)
def kernel(hashes, x):
    x[idx] = hashes[idx] / 2**64


# Expected:
# line 3: a power or a shift that is used here has wrapped at 64 bits, to 0; write a float, as in `2.0**64`; or compute in uint64, which is modulo 2**64, as in `cp.uint64(1) << 63`
