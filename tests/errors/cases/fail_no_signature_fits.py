from cudapy import cuda


@cuda.jit(["float32(float32)", "int32(int32)"], device=True)
def twice(v):
    return 2 * v


# kernel : void (float* x)
def kernel(x):
    x[idx] = twice(x)


# Expected:
# fail_no_signature_fits.py:11:14: error: no signature of `twice` takes a float32 array [NoSignatureFits]
#  11 |     x[idx] = twice(x)
#     |              ^^^^^^^^
#     = help: add a signature for these types, or remove them all
