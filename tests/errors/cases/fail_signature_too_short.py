# kernel : void (float* x)
def kernel(x, n):
    x[idx] = n


# Expected:
# fail_signature_too_short.py:1:12: error: the signature has 1 parameter, but `kernel` has 2 [SignatureMismatch]
#  1 | # kernel : void (float* x)
#    |            ^^^^^^^^^^^^^^^
#    = help: give one type for each parameter
# fail_signature_too_short.py:2:5: note: the function is defined here
#  2 | def kernel(x, n):
#    |     ^^^^^^
