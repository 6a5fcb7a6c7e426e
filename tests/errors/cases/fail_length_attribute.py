# kernel : void (float* x)
def kernel(x):
    x[0] = x.length


# Expected:
# fail_length_attribute.py:3:14: error: `x` is a float32 array, which has no attribute `length` in a kernel [UnknownAttribute]
#  3 |     x[0] = x.length
#    |              ^^^^^^
#    = help: write `len(x)`
