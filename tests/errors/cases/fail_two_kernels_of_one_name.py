# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x[idx] = 1


# kernel : void (float* x)
def kernel(x):
    x[idx] = 2


# Expected:
# fail_two_kernels_of_one_name.py:8:5: error: two kernels are called `kernel` [TwinKernels]
#  8 | def kernel(x):
#    |     ^^^^^^
#    = help: rename one of them
# fail_two_kernels_of_one_name.py:3:5: note: the other is here
#  3 | def kernel(x):
#    |     ^^^^^^
