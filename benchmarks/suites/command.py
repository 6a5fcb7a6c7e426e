"""Kernels through the host functions that cudapy-translate writes, beside the same launches from Python."""

import ctypes
import functools
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import cudapy as cp
from harness import host
from kernels import for_command

# The kernel, its threads, and its arguments: numbers, and the shapes of arrays. It writes the last.
LAUNCHES = {
    "saxpy": ("saxpy", (2**25,), [0.5, (2**25,), (2**25,)]),
    "stencil": ("stencil", (4096, 4096), [(4096, 4096)] * 2),
    "softmax_4096": ("softmax", (4096,), [(4096, 4096)] * 2),
    "softmax_128": ("softmax", (2**17,), [(2**17, 128)] * 2),
    "matmul": ("matmul", (2048, 2048), [(2048, 2048)] * 3),
    "matmul_1000": ("matmul", (1000, 1000), [(1000, 1000)] * 3),
}
# Threads that take the plain form, and the fewest that take a tuned one.
OVERHEADS = {"enqueue_plain": 1024, "enqueue_tuned": 2**18}
ITEMS = [*LAUNCHES, *OVERHEADS, "plain_text"]


def translate(kernel, *options):
    folders = os.pathsep.join([sysconfig.get_path("scripts"), str(host.ROOT.parent / "build/bin"), os.environ["PATH"]])
    command = shutil.which("cudapy-translate", path=folders) or "cudapy-translate"
    return subprocess.check_output([command, for_command.__file__, "--kernel", kernel, *options], text=True)


def build(kernel):
    """With the options of `cudapy_add_kernels`."""
    with tempfile.TemporaryDirectory() as folder:
        translate(kernel, "-o", f"{folder}/{kernel}.cu", "--header", f"{folder}/{kernel}.h")
        loops = [host.ROOT / "programs/enqueue_loop.cu"] if kernel == "saxpy" else []
        return host.load_cuda_files("--fmad=false", f"-I{folder}", f"{folder}/{kernel}.cu", *loops)


@functools.cache
def libraries():
    kernels = sorted({kernel for kernel, *_ in LAUNCHES.values()})
    with ThreadPoolExecutor() as pool:
        return dict(zip(kernels, pool.map(build, kernels), strict=True))


def succeed(status):
    host.require(status == 0, f"a host function returned {status}")


def c_arguments(value):
    if isinstance(value, float):
        return [ctypes.c_float(value)]
    return [ctypes.c_void_p(value.pointer()), *map(ctypes.c_int64, value.shape)]


def gpu_time(name, threads, specs):
    from harness import gpu

    rng = np.random.default_rng(0)
    values = [spec if isinstance(spec, float) else cp.asarray(rng.random(spec, np.float32)) for spec in specs]
    library, kernel = libraries()[name], cp.compile(getattr(for_command, name))
    enqueue, finish = getattr(library, f"enqueue_{name}"), getattr(library, f"finish_{name}")

    def from_c(arguments):
        given = [*map(ctypes.c_int64, (*threads, 1, 1)[:3]), *(c for value in arguments for c in c_arguments(value))]
        return lambda: succeed(enqueue(None, *given))

    other = values[-1].copy()
    kernel(*threads)(*values)
    cp.synchronize()
    from_c([*values[:-1], other])()
    succeed(finish(None))
    host.require(np.array_equal(np.asarray(other), np.asarray(values[-1])), "the two launches give different bits")

    launches = {"python": lambda: kernel(*threads)(*values), "enqueue": from_c(values)}
    record = gpu.best_of({way: gpu.queued_ms(launch, 0) for way, launch in launches.items()} for _ in range(3))
    succeed(finish(None))
    return record | {"ratio": record["enqueue"] / record["python"]}


def overhead(threads):
    count, library = 10000, libraries()["saxpy"]
    x, y = cp.zeros(threads, np.float32), cp.zeros(threads, np.float32)
    cp.synchronize()
    given = count, ctypes.c_int64(threads), ctypes.c_void_p(x.pointer()), ctypes.c_void_p(y.pointer())
    loops = lambda: succeed(library.enqueue_loop(*given)), lambda: succeed(library.bare_loop(*given))
    ours, bare = host.median_seconds(*loops, rounds=9)
    return {"enqueue_us": ours / count * 1e6, "bare_us": bare / count * 1e6, "ratio": ours / bare}


def plain_text():
    text = translate("saxpy", "--plain")
    kernel = re.search(r'^extern "C" __global__.*?^}$', text, re.MULTILINE | re.DOTALL)[0]
    return {"lines": text.count("\n"), "kernel_lines": kernel.count("\n") + 1}


def measure(item, options):
    if item == "plain_text":
        return plain_text()
    if options.quick:
        return {"forms": translate(LAUNCHES[item][0] if item in LAUNCHES else "saxpy").count("__global__")}
    return gpu_time(*LAUNCHES[item]) if item in LAUNCHES else overhead(OVERHEADS[item])
