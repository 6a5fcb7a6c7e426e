# kernel : void (complex64* z)
def kernel(z):
    z[idx] = math.exp(z[idx])


# Expected:
# fail_math_on_complex.py:3:23: error: `math.exp` takes real numbers, but `z[idx]` is a complex64 [ComplexAsReal]
#  3 |     z[idx] = math.exp(z[idx])
#    |                       ^^^^^^
#    = help: use `cmath` for complex numbers
