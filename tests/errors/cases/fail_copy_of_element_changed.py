import numpy as np

import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


def kernel(p):
    best = p[0] if p[0].x > 0 else Point(0, 0)
    best.x = 5


def run():
    cp.compile(kernel)(1)(np.zeros(1, Point.dtype))


# Expected:
# fail_copy_of_element_changed.py:14:5: error: this changes a record that may be a copy of part of an array, so the array would miss it [ElementCopyChanged]
#  14 |     best.x = 5
#     |     ^^^^
#     = help: keep the index, and change the array through that; for a separate record, take the element's `.copy()`
