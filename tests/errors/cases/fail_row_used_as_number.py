# kernel : void (float[:, :] x, float* out)
def kernel(x, out):
    out[idx] = x[idx] ** 2


# Expected:
# fail_row_used_as_number.py:3:16: error: a value stored as float32 must be a number, but `x[idx] ** 2` is a whole array [WrongOperand]
#  3 |     out[idx] = x[idx] ** 2
#    |                ^^^^^^^^^^^
#    = help: a thread usually works on one element: index the arrays in it, as in `a[idx]`; or reduce it, as with `.sum()`
