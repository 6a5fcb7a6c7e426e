import cudapy as cp


@cp.struct
class Clamped:
    level: float

    def __setitem__(self, position, value):
        self.level = max(value, 0)


# kernel : void (float* x)
def kernel(x):
    cell = Clamped(0)
    cell[0] = x[idx]


# Expected:
# fail_struct_setitem.py:15:10: error: indexing through `__setitem__` is unsupported in a kernel [Unsupported]
#  15 |     cell[0] = x[idx]
#     |          ^
#     = help: name the field, or call an ordinary method
