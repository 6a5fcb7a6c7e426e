# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x(idx) = 1


# Expected:
# fail_call_assigned_to.py:4:5: error: cannot assign to a call [WrongTarget]
#  4 |     x(idx) = 1
#    |     ^^^^^^
#    = help: an array is indexed with square brackets: `a[i]`
