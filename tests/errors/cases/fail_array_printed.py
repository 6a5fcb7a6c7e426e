# kernel : void (float* x)
def kernel(x):
    print(x)


# Expected:
# fail_array_printed.py:3:11: error: printing a float32 array is unsupported in a kernel [Unsupported]
#  3 |     print(x)
#    |           ^
#    = help: print its elements or fields one by one
