import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


# kernel : void (float* x)
def kernel(x):
    p = Point(1, 2)
    q = p
    q.x = 5
    x[idx] = p.x


# Expected:
# fail_record_changed_under_another_name.py:15:14: error: `p` holds a record that may have been changed under another name [StaleCopy]
#  15 |     x[idx] = p.x
#     |              ^
#     = help: use one name for a record that changes; if a separate one is meant, build one from the fields: `Point(...)`
# fail_record_changed_under_another_name.py:14:5: note: the change is made here
#  14 |     q.x = 5
#     |     ^^^
