import cudapy as cp


@cp.struct
class Point:
    x: float
    y: float


def move(p, by):
    p.x += by.x
    return by.x


# kernel : void (float* x)
def kernel(x):
    p = Point(1, 2)
    x[idx] = move(p, p)


# Expected:
# fail_record_given_twice.py:18:14: error: `move` changes a record or a list that it may be given twice [RecordGivenTwice]
#  18 |     x[idx] = move(p, p)
#     |              ^^^^^^^^^^
#     = help: pass it once; or pass a new one with the same contents in the place that is only read
# fail_record_given_twice.py:18:14: note: `move` is called from here
#  18 |     x[idx] = move(p, p)
#     |              ^^^^^^^^^^
