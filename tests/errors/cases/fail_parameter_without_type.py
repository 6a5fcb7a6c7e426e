# cudapy-translate --kernel kernel
def kernel(x):
    x[idx] = 1


# Expected:
# fail_parameter_without_type.py:2:12: error: the type of `x` is not declared [UndeclaredType]
#  2 | def kernel(x):
#    |            ^
#    = help: give each parameter a type: with a signature comment, an annotation or --sig
