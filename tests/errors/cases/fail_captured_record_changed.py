import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


ORIGIN = Point(0, 0)


# kernel : void (float* x)
def kernel(x):
    ORIGIN.x = x[idx]


# Expected:
# fail_captured_record_changed.py:15:5: error: this may change a record from outside the kernel, which a kernel cannot do [CapturedRecordChanged]
#  15 |     ORIGIN.x = x[idx]
#     |     ^^^^^^
#     = help: pass it as an argument; if a separate one is meant, build one from the fields: `Point(...)`
