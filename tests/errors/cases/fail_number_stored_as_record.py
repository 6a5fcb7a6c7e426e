import numpy as np

import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


def kernel(p):
    p[idx] = 1.0


def run():
    cp.compile(kernel)(1)(np.zeros(1, Point.dtype))


# Expected:
# fail_number_stored_as_record.py:13:14: error: a Point record is needed here, but `1.0` is a float [WrongRecord]
#  13 |     p[idx] = 1.0
#     |              ^^^
#     = help: give a record of that type or a tuple of its 2 fields, or assign to one field
