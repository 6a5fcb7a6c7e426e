import cudapy as cp


@cp.struct
class Body:
    x: cp.float32


# kernel : void (float* x)
def kernel(x):
    sun, moon = Body(x[0]), Body(x[1])
    for body in (sun, moon):
        body.x += 1
    x[0] = sun.x


# Expected:
# fail_store_to_copy_in_loop.py:13:9: error: this change is lost: `body` is a copy of a record, or a part of one, in `sun`
#  13 |         body.x += 1
#     |         ^^^^^^
#     = help: change it through `sun` itself, or assign the changed copy back to it
# fail_store_to_copy_in_loop.py:12:9: note: the copy is made here
#  12 |     for body in (sun, moon):
#     |         ^^^^
