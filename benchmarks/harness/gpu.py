"""Data and timing on the GPU. cudapy owns the memory, and every system works on the same addresses."""

import functools
import statistics

import cupy
import numpy as np

from harness.host import ROOT, require_few, tolerance_of
from kernels.cases import Array

SUPPORT_LAUNCH = (2048,), (256,)


@functools.cache
def module(path):
    return cupy.RawModule(code=(ROOT / path).read_text())


def support(name, dtype):
    return module("harness/support.cu").get_function(f"{name}_{np.dtype(dtype).name}")


def as_cupy(array):
    memory = cupy.cuda.UnownedMemory(array.pointer(), array.nbytes, array, cupy.cuda.runtime.getDevice())
    return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0))


def synchronize():
    cupy.cuda.runtime.deviceSynchronize()


def copy(target, source):
    target.data.copy_from_device_async(source.data, source.nbytes)


def mean_ms(launch, count):
    """Between two events. One launch goes ahead of them, so that the GPU is not waiting for the host at the start."""
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    launch()
    start.record()
    for _ in range(count):
        launch()
    stop.record()
    stop.synchronize()
    return cupy.cuda.get_elapsed_time(start, stop) / count


def time_ms(launches):
    """The time of the fastest of `launches`, and its key: the median of 5 x 5 launches, or fewer slow ones."""
    trials = {key: mean_ms(launch, 1) for key, launch in launches.items()}
    if min(trials.values()) > 30:
        return min((time, key) for key, time in trials.items())
    rounds, count = (3, 1) if min(trials.values()) > 3 else (5, 5)
    return min((statistics.median(mean_ms(go, count) for _ in range(rounds)), key) for key, go in launches.items())


def queued_ms(launch, stream_handle, count=20):
    """The GPU's own time: the launches queue up behind a slow kernel on their stream, which hides the host's."""

    def once():
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        with cupy.cuda.ExternalStream(stream_handle) as stream:
            module("harness/support.cu").get_function("hold")((1,), (1,), ())
        start.record(stream)
        for _ in range(count):
            launch()
        stop.record(stream)
        if start.done:
            raise RuntimeError("the GPU began before all the launches were queued")
        stop.synchronize()
        return cupy.cuda.get_elapsed_time(start, stop) / count

    return statistics.median(once() for _ in range(3))


def best_of(records):
    """The least of each figure."""
    records = list(records)
    return {key: min(record[key] for record in records) for key in records[0]}


@functools.cache
def copy_bytes_per_ms():
    """Counting bytes read and bytes written."""
    source, target = cupy.empty(2**29, np.uint8), cupy.empty(2**29, np.uint8)
    fill(source, Array(np.uint8, source.shape), 0)
    return 2 * source.nbytes / time_ms({"copy": lambda: copy(target, source)})[0]


def fill(view, spec, seed):
    low, high = map(np.float64, spec.bounds)
    values = view, np.int64(view.size), np.int64(seed), low, high, np.int32(spec.integral)
    support("fill", spec.dtype)(*SUPPORT_LAUNCH, values)


class Data:
    """A case's arguments, as cudapy takes them and as CuPy does."""

    def __init__(self, case):
        self.case = case
        self.for_cudapy = case.device_arguments()
        pairs = list(zip(case.specs, self.for_cudapy, strict=True))
        self.for_cupy = [as_cupy(value) if isinstance(spec, Array) else value for spec, value in pairs]
        self.arrays = [pair for pair in zip(case.specs, self.for_cupy, strict=True) if isinstance(pair[0], Array)]
        self.outputs = [(spec, view) for spec, view in self.arrays if spec.written]
        self.expected = []
        self.reset()

    def reset(self):
        """The same random numbers each time, in the outputs too, so that an element left unwritten shows."""
        for seed, (spec, view) in enumerate(self.arrays):
            fill(view, spec, seed)

    def keep_as_expected(self):
        self.expected = [cupy.empty(view.shape, view.dtype) for _, view in self.outputs]
        for kept, (_, view) in zip(self.expected, self.outputs, strict=True):
            copy(kept, view)

    def check(self):
        for expected, (spec, view) in zip(self.expected, self.outputs, strict=True):
            wrong = cupy.zeros(1, np.uint64)
            values = view, expected, np.int64(view.size), np.float64(tolerance_of(self.case, spec)), wrong
            support("compare", spec.dtype)(*SUPPORT_LAUNCH, values)
            require_few(self.case, int(wrong.get()[0]), view.size)
