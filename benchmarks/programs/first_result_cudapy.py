"""From imports to a first result. Prints the number of NVRTC libraries that were loaded."""

import numpy as np

import cudapy as cp


def saxpy(a, x, y):
    if idx < len(y):
        y[idx] = a * x[idx] + y[idx]


x, y = cp.CudaArray(np.ones(1000, np.float32)), cp.CudaArray(np.ones(1000, np.float32))
cp.compile(saxpy)(1000)(2.0, x, y)
assert (y.toHost() == 3).all()
with open("/proc/self/maps") as maps:
    print(len({line.split()[-1] for line in maps if "libnvrtc" in line}))
