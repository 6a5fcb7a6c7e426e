"""Run as a script with the cudapy of format version 1, wrote `samples_version_1.pickle`: a pickle by each pickler."""

import pickle
import sys

import cloudpickle
import numpy as np

import cudapy as cp
from cudapy import Array, Pointer, arange, asarray, cuda, dim3, driver, float32, int32, linalg, where, zeros
from cudapy.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

VERBOSE = False
BLOCK = dim3(4, 2)
PAIR = cp.from_dtype(np.dtype([("a", "f4"), ("b", "i4")]))
HOST_FUNCTIONS = (zeros, arange, asarray, where, cp.map, cp.kernel, cp.Template, cp.Stream, cp.benchmark, cp.struct)
HOST_FUNCTIONS += (cp.synchronize, cp.fuse, cp.pinned_array, linalg.dot, cuda.to_device, driver.mem_alloc, driver.In)


@cp.struct
class Point:
    x: float32
    y: float32

    def total(self):
        return self.x + self.y


@cp.struct
class Segment:
    start: Point
    steps: int32 = 2


STATES = create_xoroshiro128p_states(4, seed=7)
POINTS = cp.CudaArray(np.array([(k, 10 * k) for k in range(4)], Point.dtype))


@cuda.jit
def draw(out):
    i = cuda.grid(1)
    out[i] = xoroshiro128p_uniform_float32(STATES, i) + cuda.random.xoroshiro128p_normal_float32(STATES, i)


@cp.kernel
def structs(out):
    point = Point(POINTS[idx].x, POINTS[idx].y)
    out[idx] = point.total() + Segment(Point(1, 2)).start.total() * Segment(Point(0, 0)).steps


@cp.template([(float32, "T"), (lambda v: v * v, "F")])
def template(out):
    out[idx] = T(F(idx))  # noqa: F821


@cuda.jit(float32(float32), device=True)
def halve(value):
    return value / 2


@cuda.jit(cp.void(float32[::1]))
def typed(out):
    scratch = cuda.local.array(2, float32)
    scratch[1] = cuda.threadIdx.x
    out[cuda.threadIdx.x] = halve(scratch[1])


@cp.kernel
def annotated(out: Array[float32]):
    out[idx] = int32(BLOCK.x + idx)


@cp.kernel
def naming(out):
    if VERBOSE:
        print(HOST_FUNCTIONS, zeros(3), cp.zeros(3), PAIR)
    out[idx] = 5


def listed(out):
    out[idx] = -idx


kernels = [draw, structs, template, typed, annotated, naming]
samples = {kernel.__name__: kernel for kernel in kernels}
samples["listed"] = cp.compile(listed, [cp.Void, Pointer(cp.Float)])
samples["types"] = [float32, cp.bool_, cp.void, float32[:, :], Pointer(Pointer(int32)), Array, Pointer, PAIR]
samples["signature"] = cp.void(float32[:], int32)
samples["arrays"] = [POINTS, STATES, cp.CudaArray([[1], [2, 3]]), arange(6).reshape(2, 3).T]

if __name__ == "__main__":
    with open(sys.argv[1], "wb") as file:
        pickle.dump({"pickle": pickle.dumps(samples), "cloudpickle": cloudpickle.dumps(samples)}, file)
    out = np.zeros(4, np.float32)
    draw[1, 4](out)
    print(out.tolist())
