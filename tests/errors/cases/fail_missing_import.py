# kernel : void (float* x)
def kernel(x):
    x[idx] = np.sqrt(x[idx])


# Expected:
# fail_missing_import.py:3:14: error: the name `np` is not defined [UnknownName]
#  3 |     x[idx] = np.sqrt(x[idx])
#    |              ^^
#    = help: at the top of the file, add `import numpy as np`
