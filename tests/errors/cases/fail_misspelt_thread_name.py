# kernel : void (float* x)
def kernel(x):
    x[threadidx.x] = 1


# Expected:
# fail_misspelt_thread_name.py:3:7: error: the name `threadidx` is not defined [UnknownName]
#  3 |     x[threadidx.x] = 1
#    |       ^^^^^^^^^
#    = help: did you mean `threadIdx`?
