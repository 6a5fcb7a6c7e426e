"""y = a * x + y, with one thread for each element."""

import timeit

import numpy as np

import cudapy as cp


# saxpy : void (float a, float* x, float* y)
def saxpy(a, x, y):
    if idx < len(y):
        y[idx] = a * x[idx] + y[idx]


def main():
    n = 10_000_000
    x, y = np.random.default_rng(0).random((2, n), np.float32)
    kernel = cp.compile(saxpy)
    device_x, device_y = cp.CudaArray(x), cp.CudaArray(y)

    def launch():
        kernel(n)(2.0, device_x, device_y)
        cp.synchronize()

    launch()
    np.testing.assert_allclose(device_y.toHost(), 2 * x + y, rtol=1e-6)

    ours = min(timeit.repeat(launch, number=1))
    theirs = min(timeit.repeat(lambda: 2 * x + y, number=1))
    print(f"saxpy of {n:,} elements is correct")
    print(f"cudapy on {cp.current_device()}: {ours * 1000:.2f} ms, NumPy: {theirs * 1000:.2f} ms")


if __name__ == "__main__":
    main()
