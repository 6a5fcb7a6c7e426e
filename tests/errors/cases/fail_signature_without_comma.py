# kernel : void (float* x int n)
def kernel(x, n):
    x[idx] = n


# Expected:
# fail_signature_without_comma.py:1:27: error: malformed signature: expected `,` or `)` [MalformedSignature]
#  1 | # kernel : void (float* x int n)
#    |                           ^^^
#    = help: a signature looks like `void (int n, float* x, double[:, :] m)`
