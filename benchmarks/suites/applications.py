"""Milliseconds for the examples' motion detection and convolution, and for three kernels over a range of sizes."""

import functools
import importlib
import itertools
import sys
from dataclasses import replace

import numpy as np

import cudapy as cp
from harness import host
from harness.workers import describe
from kernels import references
from kernels.cases import DESIGN, Array

SWEEPS = {
    "saxpy": [2**power for power in range(8, 25, 2)],
    "matmul": [2**power for power in range(3, 12)],
    "mandelbrot": [2**power for power in range(2, 10)],
}
ITEMS = ["motion", "convolution", *(f"{name}_{size}" for name, sizes in SWEEPS.items() for size in sizes)]
FRAMES = 60
HOLD = 'extern "C" __global__ void hold() { for (long long t = clock64(); clock64() - t < 50000000;) {} }'


def example(name):
    if (folder := str(host.ROOT.parent / "examples")) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def numba_cuda():
    from harness import systems

    return systems.import_numba()


def numba_programs():
    numba_cuda()
    return importlib.import_module("kernels.applications_for_numba")


def wall_ms(action, wait=lambda: None, count=1):
    """For one of the `count` pieces of work that `action` does."""
    return 1000 * host.median_seconds(lambda: (action(), wait()), rounds=3)[0] / count


def gather(options, ours, others):
    """The figures of each function, by system. One that fails loses only its own."""
    skipped = others if options.quick else ["numba"] if options.no_peers else []
    record = {"errors": {}}
    for system, measure_system in (ours | {key: others[key] for key in others if key not in skipped}).items():
        try:
            record |= {system + suffix: time for suffix, time in measure_system().items()}
        except Exception as error:
            record["errors"][system] = describe(error)
    return record


def gpu_alone_ms(launch, count=20):
    """The launches queue up behind a slow kernel on the default stream, so the host's time for them is left out."""
    import cupy

    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    cupy.RawKernel(HOLD, "hold")((1,), (1,), ())
    start.record()
    for _ in range(count):
        launch()
    stop.record()
    if start.done:
        raise RuntimeError("the GPU began before all the launches were queued")
    stop.synchronize()
    return cupy.cuda.get_elapsed_time(start, stop) / count


def time_motion(make_slot, frames, options):
    program, count = example("motion_detection"), 3 if options.quick else FRAMES
    slots, grey = [make_slot(frames[0].shape) for _ in range(program.FRAMES_IN_FLIGHT)], None
    for frame, slot in zip(frames, program.detect(frames, slots), strict=True):
        grey, mask, painted = program.detect_in_numpy(frame, grey)
        if not np.array_equal(slot.mask.copy_to_host(), mask) or not np.array_equal(slot.output, painted):
            raise host.WrongResult("a frame differs from NumPy's")

    def wait():
        for slot in slots:
            slot.finish()

    def from_pinned():
        for number in range(count):
            slots[number % len(slots)].finish().submit(slots[(number - 1) % len(slots)])

    work = functools.partial(slots[1].work, slots[0])
    ordinary = wall_ms(lambda: list(program.detect(itertools.islice(itertools.cycle(frames), 15), slots)), wait, 15)
    return {
        "": wall_ms(lambda: [work() for _ in range(count)], wait, count),
        "_host": wall_ms(from_pinned, wait, count),
        "_unpinned": ordinary,
        **({} if options.quick else {"_gpu": gpu_alone_ms(work)}),
    }


def motion(options):
    program = example("motion_detection")
    frames = list(program.make_clip(*((64, 36) if options.quick else (1920, 1080)), 4))
    grey = program.detect_in_numpy(frames[0])[0]
    ours = {
        "numpy": lambda: {"": wall_ms(lambda: program.detect_in_numpy(frames[1], grey))},
        "cudapy": lambda: time_motion(program.Slot, frames, options),
    }
    return gather(options, ours, {"numba": lambda: time_motion(numba_programs().NumbaSlot, frames, options)})


def blur_in_cuda_c(image, weights, between, out):
    from harness import gpu

    module, n = gpu.module("kernels/separable.cu"), image.shape[0]
    module.get_function("filter_rows")((n // 256, n // 4), (32, 4), (image, weights, between, np.int32(n)))
    module.get_function("filter_columns")((n // 32, n // 64), (32, 8), (between, weights, out, np.int32(n)))


def blur_in_numpy(image, weights):
    for _ in range(2):
        padded = np.pad(image.T, ((len(weights) // 2,) * 2, (0, 0)), "edge")
        image = sum(weight * padded[k : k + image.shape[1]] for k, weight in enumerate(weights))
    return image


def convolution(options):
    program, side = example("convolution"), 40 if options.quick else 4096
    image, weights = np.random.default_rng(0).random((side, side), np.float32), program.gaussian()
    expected = []
    numpy_ms = 1000 * host.seconds(lambda: expected.append(blur_in_numpy(image, weights)))

    def timed(blur, convert=lambda array: array):
        arrays = [cp.CudaArray(array) for array in (image, weights, np.zeros_like(image), np.zeros_like(image))]
        launch = functools.partial(blur, *map(convert, arrays))
        cp.synchronize()
        launch()
        cp.synchronize()
        if not np.allclose(arrays[-1].toHost(), expected[0], 1e-5, 1e-6):
            raise host.WrongResult("the image differs from NumPy's")
        return {"": wall_ms(launch, cp.synchronize) if options.quick else gpu_alone_ms(launch)}

    def as_cupy(array):
        from harness import gpu

        return gpu.as_cupy(array)

    ours = {"cudapy": lambda: timed(program.blur_plain), "cudapy_shared": lambda: timed(program.blur_shared)}
    others = {
        "cuda_c": lambda: timed(blur_in_cuda_c, as_cupy),
        "numba": lambda: timed(numba_programs().blur, lambda a: numba_cuda().as_cuda_array(as_cupy(a), sync=False)),
    }
    return {"numpy": numpy_ms} | gather(options, ours, others)


@functools.cache
def cudapy_kernel(name):
    return cp.compile(DESIGN[name].function)


@functools.cache
def numba_kernel(name):
    from harness import systems

    return systems.numba_kernel(DESIGN[name], np.float32)


def time_calls(case, launch, to_device, wait, expected):
    """One call and its wait: on device arrays, and with the inputs copied in and the outputs copied back."""
    values = [np.float32(value) if isinstance(value, float) else value for value in case.host_arguments()]
    on_device = [to_device(value) if isinstance(value, np.ndarray) else value for value in values]
    arrays = [item for item in zip(case.specs, values, on_device, strict=True) if isinstance(item[0], Array)]

    def with_transfers():
        for spec, value, array in arrays:
            if spec.read:
                array.copy_to_device(value)
        launch(*on_device)
        for spec, value, array in arrays:
            if spec.written:
                array.copy_to_host(value)

    with_transfers()
    wait()
    host.check_results(case, values, expected)
    return {"": wall_ms(lambda: launch(*on_device), wait), "_host": wall_ms(with_transfers, wait)}


def sweep(name, size, options):
    case = DESIGN[name]
    case = case.shrunk() if options.quick else replace(case, size=(size,) * len(case.size))
    in_numpy = np.matmul if name == "matmul" else getattr(references, name)  # Its reference is in float64.
    expected = case.host_arguments()
    first_ms = 1000 * host.seconds(lambda: in_numpy(*expected))
    scratch = [np.copy(value) if isinstance(value, np.ndarray) else value for value in expected]

    def cudapy():
        return time_calls(case, case.launcher(cudapy_kernel(name)), cp.CudaArray, cp.synchronize, expected)

    def numba():
        cuda, block = numba_cuda(), case.blocks[0]
        return time_calls(case, numba_kernel(name)[case.grid(block), block], cuda.to_device, cuda.synchronize, expected)

    record = gather(options, {"cudapy": cudapy}, {"numba": numba})
    return {"numpy": first_ms if first_ms > 200 else wall_ms(lambda: in_numpy(*scratch))} | record


def measure(item, options):
    name, _, size = item.partition("_")
    return sweep(name, int(size), options) if size else {"motion": motion, "convolution": convolution}[name](options)
