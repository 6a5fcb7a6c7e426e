import cudapy as cp


def run():
    cp.compile("def kernel(x):\n    x[0] = " + "(\n" * 300)


# Expected:
# <source text>:202:1: error: brackets are nested too deeply: the limit is 200 [NestedTooDeeply]
#  202 | (
#      | ^
#      = help: give the inner parts names of their own
