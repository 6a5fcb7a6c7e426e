count = 0


# kernel : void (float* x)
def kernel(x):
    global count
    count += 1


# Expected:
# fail_global_assigned.py:7:5: error: assigning to the outside variable `count` is unsupported in a kernel [Unsupported]
#  7 |     count += 1
#    |     ^^^^^^^^^^
#    = help: store results in an array that is passed as an argument
