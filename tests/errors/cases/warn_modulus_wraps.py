# kernel : void (int64* x)
def kernel(x):
    x[idx] = (x[idx] * 6364136223846793005 + 1) % 2**63


# Expected:
# line 3: a power or a shift that is used here has wrapped at 64 bits, to -9223372036854775808; write a float, as in `2.0**64`; or compute in uint64, which is modulo 2**64, as in `cp.uint64(1) << 63`
