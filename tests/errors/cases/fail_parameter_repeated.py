# cudapy-translate
def kernel(x, x):
    pass


# Expected:
# fail_parameter_repeated.py:2:15: error: two parameters are called `x` [RepeatedName]
#  2 | def kernel(x, x):
#    |               ^
#    = help: rename one of them
