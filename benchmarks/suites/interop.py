"""Launches on PyTorch's tensors, kernels in a replayed graph, and large copies, each beside its peer."""

import ctypes

import numpy as np

import cudapy as cp
from harness import host
from kernels.design import saxpy

THREADS = 1000
GRAPH_KERNELS = 200


def ones():
    return np.ones(THREADS, np.float32)


def torch_launch(options):
    kernel, count = cp.compile(saxpy), 10 if options.quick else 20000
    pairs = {"own_us": (cp.CudaArray(ones()), cp.CudaArray(ones()))}
    if not options.quick:
        import torch

        pairs["torch_us"] = torch.ones(THREADS, device="cuda"), torch.ones(THREADS, device="cuda")

    def loop(x, y):
        for _ in range(count):
            kernel(THREADS)(1.0, x, y)
        cp.synchronize()

    times = host.median_seconds(*(lambda pair=pair: loop(*pair) for pair in pairs.values()), rounds=5)
    host.require(all(float(y[-1]) == 1 + 6 * count for _, y in pairs.values()), "launches were lost")
    return {name: time / count * 1e6 for name, time in zip(pairs, times, strict=True)}


def c_graph(x, y):
    """A function that launches the same graph, of the CUDA C kernel, straight through the driver."""
    import cupy

    from harness import gpu

    kernel, stream = gpu.module("kernels/plain.cu").get_function("saxpy"), cupy.cuda.Stream(non_blocking=True)
    values = np.float32(1), gpu.as_cupy(x), gpu.as_cupy(y), np.int32(THREADS)
    with stream:
        stream.begin_capture()
        for _ in range(GRAPH_KERNELS):
            kernel((4,), (256,), values)
        graph = stream.end_capture()
    driver_launch = ctypes.CDLL("libcuda.so.1").cuGraphLaunch
    return lambda: host.require(driver_launch(ctypes.c_void_p(graph.graphExec), None) == 0, "cuGraphLaunch failed")


def graph_replay(options):
    kernel, count = cp.compile(saxpy), 1 if options.quick else 100
    x, y = cp.CudaArray(ones()), cp.CudaArray(ones())
    with cp.Graph() as graph:
        for _ in range(GRAPH_KERNELS):
            kernel(THREADS)(1.0, x, y)
    launches = {"cudapy_us": graph.launch} | ({} if options.quick else {"c_us": c_graph(x, y)})

    def loop(launch):
        for _ in range(count):
            launch()
        cp.synchronize()

    times = host.median_seconds(*(lambda launch=launch: loop(launch) for launch in launches.values()), rounds=5)
    host.require((y.toHost() == 1 + 6 * count * GRAPH_KERNELS * len(launches)).all(), "kernels were lost")
    return {name: time / count / GRAPH_KERNELS * 1e6 for name, time in zip(launches, times, strict=True)}


def transfer(item, options):
    data = np.arange(2**10 if options.quick else 2**27, dtype=np.int32)
    sends = item == "to_device"
    array = cp.CudaArray.allocate(data.shape, data.dtype) if sends else cp.CudaArray(data)
    out = np.ones_like(data)

    def timed(send, fetch):
        action = (lambda: (send(data), cp.synchronize())) if sends else (lambda: fetch(out=out))
        return data.nbytes / host.median_seconds(action)[0] / 1e9

    record = {"cudapy_gb_s": timed(array.set, array.toHost)}
    host.require(np.array_equal(array.toHost() if sends else out, data), "the copy differs")
    if not options.quick:
        from harness import gpu

        theirs = gpu.as_cupy(array)
        record["cupy_gb_s"] = timed(theirs.set, theirs.get)
    return record


def measure(item, options):
    if item in ("to_device", "to_host"):
        return transfer(item, options)
    return {"torch_launch": torch_launch, "graph": graph_replay}[item](options)
