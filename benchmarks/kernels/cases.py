"""Each kernel with its sizes, arguments and launch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import float32, int8, int16, int32, uint8

import cudapy as cp
from kernels import cooperative, design, fields

BLOCKS = {1: [(256,), (512,)], 2: [(32, 8), (16, 16), (8, 32)], 3: [(32, 8, 1), (32, 4, 2), (8, 8, 4)]}


@dataclass(frozen=True)
class Array:
    """An argument that starts as uniform random numbers in [low, high), by default the dtype's range or [0, 1)."""

    dtype: type
    shape: tuple[int, ...]
    low: float | None = None
    high: float | None = None
    read: bool = True
    written: bool = False
    whole: bool = False  # Whole numbers, whose sum is the same in any order.

    @property
    def integral(self):
        return self.whole or np.issubdtype(self.dtype, np.integer)

    @property
    def bounds(self):
        if self.low is not None:
            return self.low, self.high
        return (np.iinfo(self.dtype).min, np.iinfo(self.dtype).max + 1) if self.integral else (0, 1)

    @property
    def traffic_bytes(self):
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize * (self.read + self.written)

    def on_host(self, seed):
        values = np.random.default_rng(seed).uniform(*self.bounds, self.shape)
        return (np.floor(values) if self.integral else values).astype(self.dtype)

    def on_device(self, offset=0):
        """Zeros, in a view that starts `offset` elements into its allocation."""
        return cp.CudaArray.allocate(math.prod(self.shape) + offset, self.dtype)[offset:].reshape(self.shape)


def reads(dtype, *shape, **values):
    return Array(dtype, shape, **values)


def writes(dtype, *shape):
    return Array(dtype, shape, read=False, written=True)


def updates(dtype, *shape, **values):
    return Array(dtype, shape, written=True, **values)


@dataclass(frozen=True)
class Case:
    function: Callable
    size: tuple[int, ...]
    arguments: Callable  # From the size: Arrays and scalars.
    threads: Callable = lambda *size: size[::-1]
    small: tuple[int, ...] | None = None  # The size that has about 1,000 threads.
    block: tuple[int, ...] | None = None  # If given, cudapy is launched as kernel[blocks, block].
    fixed_block: bool = False  # The peers use that block too.
    offset: int = 0
    tolerance: float = 1e-4  # Of floats, relative to 1 + |expected|.
    outliers: float = 0  # The share of results that may differ, where rounding is amplified.
    by_update: Callable | None = None  # The same kernel with `+=` in place of `atomic.add`.

    @property
    def name(self):
        return self.function.__name__

    @property
    def specs(self):
        return self.arguments(*self.size)

    @property
    def extents(self):
        return self.threads(*self.size)

    @property
    def blocks(self):
        """The block shapes that a peer may choose from."""
        return [self.block] if self.fixed_block else BLOCKS[len(self.extents)]

    @property
    def traffic_bytes(self):
        return sum(spec.traffic_bytes for spec in self.specs if isinstance(spec, Array))

    def grid(self, block):
        return tuple(-(-extent // side) for extent, side in zip(self.extents, block, strict=True))

    def shrunk(self):
        return replace(self, size=self.small or {1: (1000,), 2: (25, 40), 3: (8, 9, 14)}[len(self.size)])

    def host_arguments(self):
        return [spec.on_host(seed) if isinstance(spec, Array) else spec for seed, spec in enumerate(self.specs)]

    def device_arguments(self):
        return [spec.on_device(self.offset) if isinstance(spec, Array) else spec for spec in self.specs]

    def launcher(self, kernel):
        return kernel[self.grid(self.block), self.block] if self.block else kernel(*self.extents)

    def inspect(self):
        """What cudapy would run for this case. Needs no GPU."""
        extents = self.extents
        if self.block:
            extents = tuple(blocks * side for blocks, side in zip(self.grid(self.block), self.block, strict=True))
        return cp.compile(self.function).inspect(*self.device_arguments(), threads=extents)


def by_name(*cases):
    return {case.name: case for case in cases}


def same_shape(dtype, inputs=1, **values):
    return lambda *shape: [reads(dtype, *shape, **values)] * inputs + [writes(dtype, *shape)]


def matrices(n):
    return same_shape(float32, 2)(n, n)


def addends(n):
    return [reads(float32, n, low=-1, high=2, whole=True), updates(float32, 1, low=0, high=9, whole=True)]


def square(n):
    return n, n


def grid_stride(n):
    return (min(n, 2**20),)


IMAGE = (8192, 8192)

DESIGN = by_name(
    Case(design.saxpy, (2**27,), lambda n: [0.5, reads(float32, n), updates(float32, n)]),
    Case(design.threshold, (2**29,), same_shape(uint8, 2)),
    Case(design.grey, IMAGE, lambda h, w: [reads(uint8, h, w, 3), writes(uint8, h, w)]),
    Case(design.stencil, IMAGE, same_shape(float32)),
    Case(design.erosion, IMAGE, same_shape(uint8)),
    Case(design.transpose, IMAGE, lambda h, w: [reads(float32, h, w), writes(float32, w, h)]),
    Case(design.swapped, IMAGE, same_shape(float32, 2), threads=lambda h, w: (h, w)),
    Case(design.mandelbrot, (4096, 4096), lambda h, w: [float32(3 / w), writes(int32, h, w)], outliers=0.02),
    Case(design.matmul, (2048,), matrices, threads=square, small=(31,)),
    Case(design.options, (2**26,), same_shape(float32, 3, low=0.5, high=2)),
    Case(design.nbody, (65536,), same_shape(float32, 4), tolerance=1e-3),
    Case(
        design.histogram,
        (2**27,),
        lambda n: [reads(uint8, n), updates(int32, 256, low=0, high=9)],
        by_update=design.histogram_by_update,
    ),
    Case(design.atomic_sum, (2**27,), addends, tolerance=0),
)

FIELDS = by_name(
    Case(fields.adam, (2**26,), lambda n: [0.01, reads(float32, n)] + [updates(float32, n)] * 3),
    Case(fields.heat3d, (256, 512, 512), same_shape(float32)),
    Case(fields.sobel, IMAGE, lambda h, w: [*same_shape(uint8, low=0, high=80)(h * w), h, w]),
    Case(fields.downmix, (2**27,), lambda n: [reads(int16, 2 * n), writes(int16, n)]),
    Case(
        fields.dequantize,
        (2**27,),
        lambda n: [reads(int8, n), reads(float32, -(-n // 64)), writes(float32, n)],
        threads=grid_stride,
        block=(256,),
    ),
    Case(fields.life, IMAGE, same_shape(uint8, low=0, high=2), block=(16, 16)),
    Case(fields.reverse_complement, (2**28,), same_shape(uint8, low=0, high=4), block=(256,)),
    Case(fields.max_pool, (4096, 4096), lambda h, w: [reads(float32, 2 * h, 2 * w), writes(float32, h, w)]),
    Case(fields.particles, (2**25,), lambda n: [0.25, reads(float32, n, 3), updates(float32, n, 3)], block=(256,)),
    Case(
        fields.moving_average,
        (2**26, 8),
        lambda n, window: [*same_shape(float32)(n), window],
        threads=lambda n, window: (n,),
        small=(1000, 8),
    ),
)

AWKWARD = by_name(
    *(replace(DESIGN[name], size=(DESIGN[name].size[0] - 1,), offset=1) for name in ("saxpy", "threshold")),
    *(replace(case, size=(8191, 8193)) for case in DESIGN.values() if case.size == IMAGE),
)

COOPERATIVE = by_name(
    Case(cooperative.tiled_matmul, (2048,), matrices, square, small=(31,), block=(16, 16), fixed_block=True),
    Case(cooperative.shuffle_sum, (2**27,), addends, grid_stride, block=(256,), fixed_block=True, tolerance=0),
)

PLAIN = DESIGN | FIELDS
GROUPS = {"design": DESIGN, "fields": FIELDS, "awkward": AWKWARD, "cooperative": COOPERATIVE}
