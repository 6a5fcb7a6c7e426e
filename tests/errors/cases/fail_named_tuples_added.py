from typing import NamedTuple


class Vector(NamedTuple):
    x: float

    def __add__(self, other):
        return Vector(self.x + other.x)


UP = Vector(1.0)


# kernel : void (float* x)
def kernel(x):
    x[idx] = (UP + UP)[0]


# Expected:
# fail_named_tuples_added.py:16:15: error: `+` on a named tuple is unsupported in a kernel [Unsupported]
#  16 |     x[idx] = (UP + UP)[0]
#     |               ^^^^^^^
#     = help: use its fields, make its class a `@cp.struct`, or convert it with `tuple(...)`
