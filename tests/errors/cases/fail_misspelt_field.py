import cudapy as cp


@cp.struct
class Particle:
    mass: cp.float32
    charge: cp.float32


# kernel : void (float* x)
def kernel(x):
    x[idx] = Particle(1, 2).mas
