"""Milliseconds for the examples' motion detection and convolution."""

import functools
import importlib
import itertools
import sys

import numpy as np

import cudapy as cp
from harness import host
from harness.workers import gather

FRAMES = 60
NUMBA_BLOCKS = [(32, 8), (16, 16), (128, 2)]


def example(name):
    if (folder := str(host.ROOT.parent / "examples")) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def numba_figures(measure_with):
    """The best figures that `measure_with(programs, block)` gives, over the shapes of a block."""
    from harness import gpu, systems

    systems.import_numba()
    programs = importlib.import_module("kernels.applications_for_numba")
    return gpu.best_of(measure_with(programs, block) for block in NUMBA_BLOCKS)


def gpu_alone_ms(launch, stream=None):
    from harness import gpu

    return gpu.queued_ms(launch, 0 if stream is None else stream.__cuda_stream__()[1])


def time_motion(make_slot, frames, options):
    program, count = example("motion_detection"), 3 if options.quick else FRAMES
    slots, grey = [make_slot(frames[0].shape) for _ in range(program.FRAMES_IN_FLIGHT)], None
    for frame, slot in zip(frames, program.detect(frames, slots), strict=True):
        grey, mask, painted = program.detect_in_numpy(frame, grey)
        host.require_close(slot.mask.copy_to_host(), mask, 0)
        host.require_close(slot.output, painted, 0)

    def wait():
        for slot in slots:
            slot.finish()

    def from_pinned():
        for number in range(count):
            slots[number % len(slots)].finish().submit(slots[(number - 1) % len(slots)])

    work = functools.partial(slots[1].work, slots[0])
    ordinary = host.wall_ms(
        lambda: list(program.detect(itertools.islice(itertools.cycle(frames), 15), slots)), wait, 15
    )
    figures = {
        "": host.wall_ms(lambda: [work() for _ in range(count)], wait, count),
        "_host": host.wall_ms(from_pinned, wait, count),
        "_unpinned": ordinary,
        **({} if options.quick else {"_gpu": gpu_alone_ms(work, slots[1].stream)}),
    }
    for slot in slots:
        slot.work = lambda previous: None
    return figures | {"_copies": host.wall_ms(from_pinned, wait, count)}


def motion(options):
    program = example("motion_detection")
    frames = list(program.make_clip(*((64, 36) if options.quick else (1920, 1080)), 4))
    grey = program.detect_in_numpy(frames[0])[0]
    ours = {
        "numpy": lambda: {"": host.wall_ms(lambda: program.detect_in_numpy(frames[1], grey))},
        "cudapy": lambda: time_motion(program.Slot, frames, options),
    }

    def in_numba(programs, block):
        return time_motion(functools.partial(programs.NumbaSlot, block), frames, options)

    return gather(options, ours, {"numba": lambda: numba_figures(in_numba)})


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
        host.require_close(arrays[-1], expected[0], 1e-5, 1e-6)
        return {"": host.wall_ms(launch, cp.synchronize) if options.quick else gpu_alone_ms(launch)}

    def as_cupy(array):
        from harness import gpu

        return gpu.as_cupy(array)

    def in_numba(programs, block):
        return timed(
            functools.partial(programs.blur, block), lambda a: programs.cuda.as_cuda_array(as_cupy(a), sync=False)
        )

    ours = {"cudapy": lambda: timed(program.blur_plain), "cudapy_shared": lambda: timed(program.blur_shared)}
    others = {"cuda_c": lambda: timed(blur_in_cuda_c, as_cupy), "numba": lambda: numba_figures(in_numba)}
    return {"numpy": numpy_ms} | gather(options, ours, others)


ITEMS = {"motion": motion, "convolution": convolution}


def measure(item, options):
    return ITEMS[item](options)
