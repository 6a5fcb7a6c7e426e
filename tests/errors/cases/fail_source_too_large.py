import cudapy as cp


def run():
    cp.compile("\n" * 9_000_000)


# Expected:
# <source text>:1:1: error: the source is too large: the limit is 8 MiB [SourceTooLarge]
#    = help: move the kernels to a file of their own
