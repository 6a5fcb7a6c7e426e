# kernel : void (float[:, :] m, float* x)
def kernel(m, x):
    x[idx] = m[idx]


# Expected:
# fail_row_stored_in_element.py:3:14: error: a value stored as float32 must be a number, but `m[idx]` is a float32 array [WrongOperand]
#  3 |     x[idx] = m[idx]
#    |              ^^^^^^
#    = help: a thread works on one element at a time: give an index for each dimension, as in `m[idy, idx]`
