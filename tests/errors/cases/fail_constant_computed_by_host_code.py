# cudapy-translate
GAIN = load()


# kernel : void (float* x)
def kernel(x):
    x[idx] = GAIN


# Expected:
# fail_constant_computed_by_host_code.py:7:14: error: `GAIN` is computed by host code, in line 2 [HostValue]
#  7 |     x[idx] = GAIN
#    |              ^^^^
#    = help: the file is only read, never run: write the value as a literal, or pass it as an argument
