"""Growth of host and device memory over a million launches, and over 100,000 arrays made and dropped."""

import numpy as np

import cudapy as cp
from harness import host
from kernels.design import saxpy


def used_mb(options):
    cp.synchronize()
    if options.quick:
        return {"host_mb": host.memory_mb("VmRSS")}
    import cupy

    free_bytes, total_bytes = cupy.cuda.runtime.memGetInfo()
    return {"host_mb": host.memory_mb("VmRSS"), "device_mb": (total_bytes - free_bytes) / 2**20}


def measure(item, options):
    kernel = cp.compile(saxpy)
    x, y = (cp.CudaArray(np.ones(1000, np.float32)) for _ in range(2))

    def repeat(count):
        for i in range(count):
            target = y if item == "launches" else cp.CudaArray.allocate(1000 + i % 64 * 1000, cp.float32)
            kernel(1000)(0.5, x, target)

    count = (1_000_000 if item == "launches" else 100_000) // (1000 if options.quick else 1)
    repeat(count // 10)
    before = used_mb(options)
    repeat(count)
    growth = {key: value - before[key] for key, value in used_mb(options).items()}
    host.require(item != "launches" or y[-1] == 1 + 0.5 * (count + count // 10), "launches were lost")
    return {"count": count} | growth
