import cudapy as cp


def run():
    cp.compile("def kernel(x: float):\n    x = 1" + "0" * 1000)


# Expected:
# <source text>:2:9: error: this integer is larger than any float [IntegerTooLarge]
#  2 |     x = 100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000...
#    |         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: use a smaller one
