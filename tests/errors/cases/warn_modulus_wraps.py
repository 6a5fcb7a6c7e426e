# kernel : void (int64* x)
def kernel(x):
    x[idx] = (x[idx] * 6364136223846793005 + 1) % 2**63


# Expected:
# line 3: the divisor `2**63` wraps at 64 bits; compute in `cp.uint64`, which is modulo 2**64, and keep fewer bits with `&` or `>>`
