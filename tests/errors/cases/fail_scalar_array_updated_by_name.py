import numpy as np

import cudapy as cp


def kernel(total):
    total += 1


def run():
    cp.compile(kernel)(1)(np.zeros(()))


# Expected:
# fail_scalar_array_updated_by_name.py:7:5: error: `total` is an array of no dimensions, which this update would not reach [LostUpdate]
#  7 |     total += 1
#    |     ^^^^^^^^^^
#    = help: update `total[()]`; for a number of the thread's own, write `total = total[()]` first
