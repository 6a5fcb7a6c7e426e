# cudapy-translate
from cudapy import cuda


@cuda.jit(["void(float32[:])", "void(float64[:])"])
def kernel(x):
    x[0] = 1


# Expected:
# fail_several_signatures_for_the_command.py:6:5: error: `kernel` has several signatures [SeveralSignatures]
#  6 | def kernel(x):
#    |     ^^^^^^
#    = help: choose one with --kernel and --sig
