# kernel : void (complex64* z)
def kernel(z):
    if z[idx] > 0:
        z[idx] = 0


# Expected:
# fail_complex_ordered.py:3:8: error: an operand of a comparison must be a real number, but `z[idx]` is a complex64 [WrongOperand]
#  3 |     if z[idx] > 0:
#    |        ^^^^^^
#    = help: take its `.real`, its `.imag` or `abs()` of it
