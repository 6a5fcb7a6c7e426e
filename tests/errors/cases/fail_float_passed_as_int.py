# half : int (int n)
def half(n):
    return n // 2


# kernel : void (float* x)
def kernel(x):
    x[idx] = half(x[idx])


# Expected:
# fail_float_passed_as_int.py:8:19: error: the parameter `n` of `half` is declared int32, but `x[idx]` is a float32 [NotAsDeclared]
#  8 |     x[idx] = half(x[idx])
#    |                   ^^^^^^
#    = help: convert it with `int(...)`, divide integers with `//`, or declare a float
