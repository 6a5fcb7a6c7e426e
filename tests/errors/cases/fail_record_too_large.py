import numpy as np

import cudapy as cp


@cp.struct
class Histogram:
    counts: np.dtype((np.int64, 1000))


# kernel : void (float* x)
def kernel(x):
    x[idx] = Histogram(0).counts[0]


# Expected:
# fail_record_too_large.py:13:14: error: a Histogram record is too large to hold by value [RecordTooLarge]
#  13 |     x[idx] = Histogram(0).counts[0]
#     |              ^^^^^^^^^^^^
#     = help: keep it in an array
