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
# fail_store_to_copy_in_loop.py:14:12: error: `sun` holds a record that may have been changed under another name [StaleCopy]
#  14 |     x[0] = sun.x
#     |            ^^^
#     = help: use one name for a record that changes; if a separate one is meant, build one from the fields: `Body(...)`
# fail_store_to_copy_in_loop.py:13:9: note: the change is made here
#  13 |         body.x += 1
#     |         ^^^^^^
