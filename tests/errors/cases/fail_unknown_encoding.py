# cudapy-translate
# coding: klingon
# kernel : void (float* x)
def kernel(x):
    x[idx] = 1


# Expected:
# fail_unknown_encoding.py:2:11: error: unknown encoding `klingon` [Encoding]
#  2 | # coding: klingon
#    |           ^^^^^^^
#    = help: save the file as UTF-8, with no coding line
