# kernel : void (float* x)
def kernel(x):
    x[idx] = x[idx] * 1j


# Expected:
# fail_complex_stored_as_float.py:3:14: error: a value stored as float32 must be a real number, but `x[idx] * 1j` is a complex64 [WrongOperand]
#  3 |     x[idx] = x[idx] * 1j
#    |              ^^^^^^^^^^^
#    = help: take its `.real`, its `.imag` or `abs()` of it
