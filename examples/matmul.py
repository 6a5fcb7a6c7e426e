"""A matrix product written as one loop. The types come from the arguments.

NumPy's product is a tuned library, which this loop cannot match on the CPU. On device arrays, `a @ b` calls one too.
"""

import timeit

import numpy as np

import cudapy as cp


@cp.kernel
def matmul(a, b, c):
    if idy < c.shape[0] and idx < c.shape[1]:
        total = 0
        for k in range(a.shape[1]):
            total += a[idy, k] * b[k, idx]
        c[idy, idx] = total


def main():
    n = 512
    a, b = np.random.default_rng(0).random((2, n, n), np.float32)
    arrays = cp.CudaArray(a), cp.CudaArray(b), cp.CudaArray.allocate((n, n), cp.float32)

    def launch():
        matmul(n, n)(*arrays)
        cp.synchronize()

    launch()
    np.testing.assert_allclose(arrays[2].toHost(), a @ b, rtol=1e-4)

    ours = min(timeit.repeat(launch, number=1))
    theirs = min(timeit.repeat(lambda: a @ b, number=1))
    print(f"the product of two {n} x {n} matrices is correct")
    print(f"cudapy on {cp.current_device()}: {ours * 1000:.2f} ms, NumPy: {theirs * 1000:.2f} ms")


if __name__ == "__main__":
    main()
