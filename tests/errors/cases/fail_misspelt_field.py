import cudapy as cp


@cp.struct
class Particle:
    mass: cp.float32
    charge: cp.float32


# kernel : void (float* x)
def kernel(x):
    x[idx] = Particle(1, 2).mas


# Expected:
# fail_misspelt_field.py:12:29: error: `Particle(1, 2)` is a Particle record, which has no attribute `mas` [UnknownAttribute]
#  12 |     x[idx] = Particle(1, 2).mas
#     |                             ^^^
#     = help: did you mean `mass`?
