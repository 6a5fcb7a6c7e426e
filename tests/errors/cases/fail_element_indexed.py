# kernel : void (float* x)
def kernel(x):
    x[idy][idx] = 0


# Expected:
# fail_element_indexed.py:3:5: error: `x[idy]` is a float32, which cannot be indexed [NotIndexable]
#  3 |     x[idy][idx] = 0
#    |     ^^^^^^
#    = help: there is one index more than the array has dimensions
