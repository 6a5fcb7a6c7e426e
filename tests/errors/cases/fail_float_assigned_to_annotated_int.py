# kernel : void (float* x)
def kernel(x):
    n: int = 0
    n = x[idx]


# Expected:
# fail_float_assigned_to_annotated_int.py:4:9: error: the variable `n` is declared int, but `x[idx]` is a float32 [NotAsDeclared]
#  4 |     n = x[idx]
#    |         ^^^^^^
#    = help: convert it with `int(...)`, divide integers with `//`, or declare a float
