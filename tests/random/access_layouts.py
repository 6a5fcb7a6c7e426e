"""Arrays for the optimiser's random kernels: how threads index them, and how they lie in memory."""

import math
from dataclasses import dataclass

import numpy as np

MARGIN = 2  # How far past its own cell a thread may read.
CANARY = 19  # Elements before and after each view. No thread may touch them.


@dataclass
class Axis:
    """Indexed by `scale * coordinate`, or backwards from the end."""

    coordinate: str
    scale: int = 1
    backwards: bool = False


@dataclass
class Operand:
    name: str
    dtype: np.dtype
    axes: list[Axis]
    channels: int = 0  # The length of a last axis that constants index, if any.
    spelling: str = "tuple"  # a[y, x], or "chained" a[y][x], or "flat" a[y * w + x].
    margin: int = 0
    shift: int = 0  # Added to the last index.
    alias_of: "Operand | None" = None  # A written array whose cells this one's are.

    def shape(self, domain):
        extents = [axis.scale * domain[axis.coordinate] + self.margin for axis in self.axes]
        extents += [self.channels] if self.channels else []
        return [*extents[:-1], extents[-1] + self.shift]

    def extent_names(self):
        """Parameters that give a flat array's inner extents."""
        return [f"{self.name}_n{i}" for i in range(1, len(self.axes))] if self.spelling == "flat" else []

    def element(self, offsets, channel):
        indices = []
        for axis, offset in zip(self.axes, offsets, strict=True):
            index = axis.coordinate if axis.scale == 1 else f"{axis.scale} * {axis.coordinate}"
            if axis.backwards:
                index = f"{axis.scale} * (n{axis.coordinate} - 1) - {index}"
            indices.append(f"{index} + {offset}".replace("+ -", "- ") if offset else index)
        indices += [str(channel)] if self.channels else []
        if self.shift:
            indices[-1] += f" + {self.shift}"
        if self.spelling == "flat":
            flat, *rest = indices
            for extent, index in zip([*self.extent_names(), self.channels], rest):
                flat = f"({flat}) * {extent} + {index}"
            return f"{self.name}[{flat}]"
        return f"{self.name}[{('][' if self.spelling == 'chained' else ', ').join(indices)}]"


@dataclass
class View:
    """A view into one of the kernel's buffers, made by steps that NumPy arrays and CudaArrays both have."""

    buffer: str
    start: int
    shape: list[int]
    slices: tuple
    transposed: bool = False

    def of(self, buffers):
        whole = buffers[self.buffer][self.start : self.start + math.prod(self.shape)].reshape(tuple(self.shape))
        return whole[self.slices].T if self.transposed else whole[self.slices]


def random_view(rng, name, shape, plain):
    """A view of that shape: contiguous and aligned if `plain`, else maybe misaligned, padded, strided or transposed."""
    if plain:
        return View(name, 32, shape, (slice(None),) * len(shape))
    transposed = len(shape) > 1 and rng.random() < 0.2
    outer, slices = [], []
    for extent in reversed(shape) if transposed else shape:
        step, before, after = rng.choice([(1, 0, 0)] * 4 + [(1, 1, 2), (1, 0, -extent % 16), (2, 0, 0), (-1, 0, 0)])
        outer.append(before + abs(step) * extent + after)
        slices.append(slice(before, before + step * extent, step) if step > 0 else slice(None, None, -1))
    return View(name, rng.choice([32, CANARY, 33, 36]), outer, tuple(slices), transposed)


def random_buffer(rng, view, dtype):
    numbers, size = np.random.default_rng(rng.getrandbits(32)), view.start + math.prod(view.shape) + CANARY
    if dtype.kind == "f":
        return numbers.uniform(-4, 4, size).astype(dtype)
    if dtype.kind == "b":
        return numbers.random(size) < 0.5
    limits = np.iinfo(dtype)
    low, high = rng.choice([(limits.min, limits.max), (max(limits.min, -50), 100)])
    return numbers.integers(low, high, size, dtype, endpoint=True)


def overlapping_views(rng, name, shape, shift):
    """Two views of one buffer, in which `[..., i]` of the first is `[..., i + shift]` of the second."""
    start, wider = rng.choice([32, 33]), [*shape[:-1], shape[-1] + shift]
    everything = (slice(None),) * len(shape)
    return View(name, start, wider, (*everything[1:], slice(shift, None))), View(name, start, wider, everything)
