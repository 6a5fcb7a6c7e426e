"""`cp.random.default_rng`. In a generator's n-th draw, thread i takes its numbers from the stream `(i, n, _TAG)`."""

from __future__ import annotations

import math
import operator
import os
import threading
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core, _types
from .._arrays.host_memory import contiguous_steps
from .._arrays.views import broadcast, restride
from .._core import CudaArray
from .._kernels import intrinsics as cuda
from .._kernels.compiling import kernel
from .._kernels.names import idx
from .._types import float32, float64, int64, uint32, uint64
from ..random import _unit32, _units32, _units64, generator
from .ops import eager, functions, ufuncs
from .primitives import sorting
from .routines import ordering
from .routines.calls import (
    as_scalar,
    converted,
    empty,
    extents,
    flat,
    integers,
    kind,
    numbers,
    operand,
    picked,
    routine,
)
from .routines.summaries import extremes

# Keeps these streams apart from those that a user's kernels take with the same seed.
_TAG = 0xA88A4D5E
_BLOCK_BYTES = 16  # What the generator makes at a time.
_lock = threading.Lock()


def _box_muller(above_zero: Any, turn: Any) -> Any:
    """As the generator's own, by a function that only kernels have and that needs no reduction of the angle."""
    radius = math.sqrt(-2 * math.log(above_zero))
    sine, cosine = math.sincospi(2 * turn)  # type: ignore[attr-defined]
    return radius * cosine, radius * sine


def _normals64(words: Any) -> Any:
    first, second = _units64(words)
    return _box_muller(1 - first, second)


def _normals32(words: Any) -> Any:
    """A radius has all 32 bits of its word, for the sake of the tails."""
    first, second = [(float32(uint32(word)) + float32(0.5)) * float32(2.0**-32) for word in words[:2]]
    return _box_muller(first, _unit32(words[2])) + _box_muller(second, _unit32(words[3]))


def _words(words: Any) -> Any:
    return words


@kernel(checked=False)
def _fill(seed: Any, draw: Any, convert: Any, shift: Any, scale: Any, out: Any) -> None:
    values = convert(generator(seed, (idx, draw, _TAG))._block())
    for k in range(len(values)):
        out[idx, k] = values[k] if scale is None else shift + scale * values[k]


def _up_to(rng: Any, last: Any) -> Any:
    if last < 2**62:
        return uint64(rng.integers(int64(last) + 1))
    while True:
        words = rng._block()
        value = (uint64(words[0]) << 32 | uint64(words[1])) >> cuda.clz(last)
        if value <= last:
            return value


@kernel(checked=False)
def _fill_integers(seed: Any, draw: Any, low: Any, high: Any, out: Any) -> None:
    """The bounds are numbers or arrays, and both can be drawn."""
    first, last = (uint64(low), uint64(high)) if isinstance(low, int) else (uint64(low[idx]), uint64(high[idx]))
    out[idx] = first + _up_to(generator(seed, (idx, draw, _TAG)), uint64(last - first))


@kernel(checked=False)
def _shuffle_ties(seed: Any, draw: Any, keys: Any, order: Any) -> None:
    """A stable sort leaves equal keys in their order. The first thread of each such run shuffles it."""
    if idx == 0 or keys[idx - 1] != keys[idx]:
        end = idx + 1
        if end < len(keys) and keys[end] == keys[idx]:
            rng = generator(seed, (idx, draw, _TAG))
            while end < len(keys) and keys[end] == keys[idx]:
                other = rng.integers(idx, end + 1)
                order[other], order[end] = order[end], order[other]
                end += 1


def _shape(size: Any, *parameters: Any) -> tuple[int, ...]:
    own = np.broadcast_shapes(*map(np.shape, parameters))
    if size is not None and np.broadcast_shapes(own, extents(size)) != extents(size):
        raise ValueError(f"parameters of the shape {own} do not broadcast to the size {size}")
    return own if size is None else extents(size)


def _parameter(value: Any) -> Any:
    """A Python float, or an array of float64."""
    if isinstance(value, eager.NUMBERS):
        return float(value)  # type: ignore[arg-type]
    if kind(array := numbers(value)) == "c":
        raise TypeError("the parameters of a distribution must be real numbers")
    return converted(array, float64)


class Generator:
    """Draws device arrays, as NumPy's `Generator` draws its own. One seed gives the same numbers on any device."""

    def __init__(self, seed: int) -> None:
        self._seed, self._draws = np.uint64(seed), 0

    def __repr__(self) -> str:
        return f"<cudapy.random.default_rng({self._seed}), after {self._draws} draws>"

    def _next(self) -> tuple[Any, Any]:
        if _core.is_recording():
            raise ValueError(
                "a graph would draw the same numbers at every launch; draw them outside it, or in a kernel that gives "
                "`cp.random.generator` a step from an array"
            )
        with _lock:
            self._draws += 1
            return self._seed, np.uint64(self._draws)

    def _filled(self, shape: Any, element: Any, convert: Any, shift: Any = None, scale: Any = None) -> Any:
        count, width = math.prod(shape), _BLOCK_BYTES // element.itemsize
        blocks = empty((-(-count // width), width), element)
        in_kernel = type(shift) is type(scale) is float
        affine = (shift, scale) if in_kernel else (None, None)
        _fill(len(blocks))(*self._next(), convert, *affine, blocks)
        out = restride(blocks, shape, contiguous_steps(shape))
        return as_scalar(out if in_kernel or scale is None else shift + scale * out)

    def _standard(self, size: Any, dtype: Any, out: Any, single: Any, double: Any) -> Any:
        element = _types.as_element(dtype)
        if element is not float32 and element is not float64:
            raise TypeError(f"the `dtype` of random floats must be float32 or float64, not {element}")
        if out is not None and out.dtype != element:
            raise TypeError(f"`out` holds {out.dtype}, and `dtype` is {element}")
        shape = _shape(out.shape if size is None and out is not None else size)
        return functions.store(self._filled(shape, element, single if element is float32 else double), out)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """Floats from 0 up to, but not including, 1."""
        return self._standard(size, dtype, out, _units32, _units64)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """Normally distributed floats with the mean 0 and the standard deviation 1."""
        return self._standard(size, dtype, out, _normals32, _normals64)

    @routine
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """Floats from `low` up to `high`. Bounds that are arrays are waited for."""
        low, high = _parameter(low), _parameter(high)
        width = high - low
        if not np.all(np.isfinite(width)):
            raise OverflowError("`high - low` must be finite")
        if np.any(width < 0):
            raise ValueError("`high` cannot be less than `low`")
        return self._filled(_shape(size, width), float64, _units64, low, width)

    @routine
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Normally distributed floats with a mean and a standard deviation. An array of the latter is waited for."""
        loc, scale = _parameter(loc), _parameter(scale)
        if np.any(scale < 0):
            raise ValueError("the `scale` of a normal distribution cannot be negative")
        return self._filled(_shape(size, loc, scale), float64, _normals64, loc, scale)

    @routine
    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        """Integers from `low` up to `high`, which only `endpoint` includes; or with one bound, from 0 up to that."""
        low, high = (0, low) if high is None else (low, high)
        element, shape, beyond = ufuncs.number_type(dtype), _shape(size, low, high), int(not endpoint)
        out = empty(shape, element)
        if kind(out) not in "biu":
            raise TypeError(f"the `dtype` of random integers cannot be {element}")
        if out.size == 0:
            return out
        if np.ndim(low) == np.ndim(high) == 0:
            least, most = operator.index(low), operator.index(high) - beyond
            is_empty, bounds = most < least, [uint64(least), uint64(most)]
        else:
            low, high = integers(low, "`low`"), integers(high, "`high`")
            least, most = int(extremes(low)[0]), int(extremes(high)[1]) - beyond
            is_empty = (high < low if endpoint else high <= low).any()
            bounds = [flat(broadcast(each, shape)) for each in (low.astype(uint64), high.astype(uint64) - beyond)]
        if is_empty:
            raise ValueError("`integers` needs `low` to be less than `high`, or with `endpoint` no greater")
        limits = (0, 1) if kind(out) == "b" else (np.iinfo(element.dtype).min, np.iinfo(element.dtype).max)
        if least < limits[0] or most > limits[1]:
            raise ValueError(f"the integers from {least} to {most} do not all fit {element}")
        _fill_integers(out.size)(*self._next(), *bounds, flat(out))
        return as_scalar(out)

    def _order(self, count: int) -> Any:
        keys, order = (each[0] for each in sorting.sort_with_order(self._filled((1, count), uint32, _words), False))
        _shuffle_ties(count)(*self._next(), keys, order)
        return order

    @routine
    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A copy of an array in random order along an axis; or for an integer, of `arange` of that."""
        if np.ndim(x) == 0:
            return converted(self._order(max(operator.index(x), 0)), int64)
        x = operand(x)
        axis = normalize_axis_index(axis, x.ndim)
        return picked(x, self._order(x.shape[axis]), axis)

    def shuffle(self, x: CudaArray, axis: int = 0) -> None:
        """Puts a device array in random order along an axis, in place."""
        if not isinstance(x, CudaArray | eager.Deferred) or x.ndim == 0:
            raise TypeError("`shuffle` changes a CudaArray of at least one dimension; `permutation` takes other data")
        x[...] = self.permutation(x, axis)

    @routine
    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        """Random elements along an axis of an array, or of `arange(a)`. It waits to check any probabilities `p`."""
        population = None if np.ndim(a) == 0 else operand(a)
        axis = normalize_axis_index(axis, 1 if population is None else population.ndim)
        count, shape = operator.index(a) if population is None else population.shape[axis], _shape(size)
        wanted = math.prod(shape)
        if wanted and (count <= 0 or (not replace and wanted > count)):
            raise ValueError(f"cannot choose {wanted} of {count} elements{'' if replace else ' without replacement'}")
        if p is not None:
            indices = self._weighted(_probabilities(p, count), wanted, replace)
        else:
            indices = self.integers(count, size=wanted) if replace else converted(self._order(count)[:wanted], int64)
        indices = as_scalar(indices.reshape(shape))
        return indices if population is None else picked(population, indices, axis)

    def _weighted(self, p: Any, wanted: int, replace: bool) -> Any:
        if replace:
            # Only the possible ones, since the rounding of a parallel sum could leave room for another.
            (possible,) = p.nonzero()
            totals = picked(p, possible).cumsum()
            return picked(possible, ordering.searchsorted(totals[:-1], self.random(wanted) * totals[-1:], "right"))
        if int((p > 0).sum()) < wanted:
            raise ValueError(f"fewer than {wanted} elements have a probability above 0")
        # The first to arrive, where each arrives after an exponential time at the rate `p`. As a quotient, the
        # time of a tiny `p` would overflow and tie with those of 0, and that of -0.0 would come first.
        return ordering.argsort(np.log(-np.log1p(-self.random(len(p)))) - np.log(p))[:wanted].copy()


def _probabilities(given: Any, count: int) -> Any:
    p = numbers(given)
    if p.shape != (count,):
        raise ValueError(f"`p` needs a probability for each of the {count} elements, and has the shape {p.shape}")
    tolerance = math.sqrt(np.finfo(np.float64).eps if p.itemsize == 8 else np.finfo(np.float32).eps)
    p = converted(p, float64)
    if not ((p >= 0).all() & (abs(p.sum() - 1) <= tolerance)):
        raise ValueError("the probabilities cannot be negative or NaN, and must add up to 1")
    return p


def default_rng(seed: Any = None) -> Generator:
    """A generator of device arrays. `seed` is an integer that is not negative, several of them, or None for any."""
    if isinstance(seed, Generator):
        return seed
    if seed is None:
        return Generator(int.from_bytes(os.urandom(8), "little"))
    if isinstance(seed, int | np.integer) and 0 <= seed < 2**64:
        return Generator(int(seed))
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return Generator(int(sequence.generate_state(1, np.uint64)[0]))
