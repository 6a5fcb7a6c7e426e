import cudapy as cp


# kernel : void (float* x)
def kernel(x):
    total: cp.flaot32 = 0


# Expected:
# fail_misspelt_annotation.py:6:15: error: `cp` is the module `cudapy`, which has no attribute `flaot32` [UnknownAttribute]
#  6 |     total: cp.flaot32 = 0
#    |               ^^^^^^^
#    = help: did you mean `float32`?
