from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.synchthreads()


# Expected:
# fail_misspelt_intrinsic.py:6:10: error: `cuda.synchthreads` does not exist, or is unsupported in a kernel [UnknownBuiltin]
#  6 |     cuda.synchthreads()
#    |          ^^^^^^^^^^^^
#    = help: did you mean `syncthreads`?
