"""From imports to a first result, with CuPy's RawKernel."""

import cupy
import numpy as np

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
"""

x, y = cupy.asarray(np.ones(1000, np.float32)), cupy.asarray(np.ones(1000, np.float32))
cupy.RawKernel(SOURCE, "saxpy")((4,), (256,), (np.float32(2), x, y, np.int32(1000)))
assert (y.get() == 3).all()
