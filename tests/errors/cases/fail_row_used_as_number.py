# kernel : void (float[:, :] x, float* out)
def kernel(x, out):
    out[idx] = x[idx] ** 2


# Expected:
# fail_row_used_as_number.py:3:16: error: an operand of `**` must be a number, but `x[idx]` is a float32 array [WrongOperand]
#  3 |     out[idx] = x[idx] ** 2
#    |                ^^^^^^
#    = help: a thread works on one element at a time: give an index for each dimension, as in `x[idy, idx]`
