import cudapy as cp


# kernel : void (float* x)
def kernel(x):
    y: cp.Array[3] = x


# Expected:
# fail_array_type_of_a_number.py:6:17: error: this is not the type of an array [NotAType]
#  6 |     y: cp.Array[3] = x
#    |                 ^
#    = help: write `cp.Array[cp.float32]` or `cp.Array[cp.float32, 2]`
