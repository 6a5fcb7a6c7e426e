# kernel : void (float* x)
def kernel(x):
    x[threadIdx] = 1


# Expected:
# fail_thread_index_without_axis.py:3:7: error: an index must be a number, but `threadIdx` is `cuda.threadIdx` [WrongOperand]
#  3 |     x[threadIdx] = 1
#    |       ^^^^^^^^^
#    = help: choose an axis: `threadIdx.x`
