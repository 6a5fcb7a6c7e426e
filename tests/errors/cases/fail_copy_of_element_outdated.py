import numpy as np

import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


def kernel(p):
    best = p[0] if p[0].x > 0 else Point(0, 0)
    p[0].x = 5
    p[0].y = best.x


def run():
    cp.compile(kernel)(1)(np.zeros(1, Point.dtype))


# Expected:
# fail_copy_of_element_outdated.py:15:14: error: `best` may hold a copy of part of an array, and the array has changed since [StaleElement]
#  15 |     p[0].y = best.x
#     |              ^^^^
#     = help: keep the index, and read the array through that; to keep an element's old value, take its `.copy()`
# fail_copy_of_element_outdated.py:14:5: note: the change is made here
#  14 |     p[0].x = 5
#     |     ^^^^^^^^^^
