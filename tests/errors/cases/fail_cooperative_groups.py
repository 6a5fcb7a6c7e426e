from cudapy import cuda


# kernel : void (float* x)
def kernel(x):
    cuda.cg.this_grid().sync()


# Expected:
# fail_cooperative_groups.py:6:10: error: `cuda.cg` is unsupported in a kernel [Unsupported]
#  6 |     cuda.cg.this_grid().sync()
#    |          ^^
#    = help: to synchronise a whole grid, end the kernel and launch another
