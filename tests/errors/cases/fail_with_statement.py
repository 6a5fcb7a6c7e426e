# kernel : void (float* x)
def kernel(x):
    with open("log") as log:
        x[idx] = 1


# Expected:
# fail_with_statement.py:3:5: error: a `with` statement is unsupported in a kernel [Unsupported]
#  3 |     with open("log") as log:
#    |     ^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: move it out of the kernel
