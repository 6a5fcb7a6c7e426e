# cudapy-translate -o missing/out.cu
# kernel : void (float* x)
def kernel(x):
    x[idx] = 1


# Expected:
# missing/out.cu:1:1: error: cannot write this file: No such file or directory [FileAccess]
