"""The functions of `cudapy.fft`."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _core, _types
from ..._arrays import creation
from ..._arrays.conversion import device_named
from ..._runtime import devices
from ..._types import ScalarType
from ..linalg.transforms import MOST_AXES, transform
from ..ops import graph, ufuncs
from ..ops.eager import operate
from ..ops.graph import Node, Shape, formula, kind_of
from . import joining
from .calls import (
    Function,
    along,
    assign,
    contiguous,
    converted,
    copied,
    empty,
    extents,
    inexact,
    kind,
    moved_back,
    moved_last,
    numbers,
    operand,
    real_type,
    routine,
)


def _complex_type(element: ScalarType) -> ScalarType:
    return _types.complex128 if real_type(inexact(element)) is _types.float64 else _types.complex64


def _resized(a: Any, lengths: dict[int, int], element: ScalarType) -> Any:
    """Cut, or filled up with zeros, along some axes."""
    a = _core.select(a, tuple(slice(lengths.get(axis)) for axis in range(a.ndim)))
    shape = tuple(lengths.get(axis, extent) for axis, extent in enumerate(a.shape))
    if shape == a.shape:
        return converted(a, element)
    longer = creation.zeros(shape, element)
    assign(longer[tuple(map(slice, a.shape))], a)
    return longer


def _along(a: Any, axes: list[int], inverse: bool, real_length: int | None = None) -> Any:
    """One call of the library. Axes that it cannot take where they lie are moved to the end."""
    is_leading = kind(a) == "c" and real_length is None and axes == list(range(len(axes))) and a._contiguous
    if is_leading:
        source = a.reshape(1, *a.shape[: len(axes)], math.prod(a.shape[len(axes) :]))
        return transform(source, inverse).reshape(a.shape)
    moved = contiguous(moved_last(a, axes))
    others = moved.shape[: -len(axes)]
    result = transform(moved.reshape(math.prod(others), *moved.shape[-len(axes) :], 1), inverse, real_length)
    return moved_back(result.reshape(others + result.shape[1:-1]), axes)


def _complex_to_complex(a: Any, axes: Shape, inverse: bool) -> Any:
    """Gives `a` itself if there is nothing to do."""
    left = sorted(axis for axis in axes if a.shape[axis] > 1)
    while left:
        a, left = _along(a, left[-MOST_AXES:], inverse), left[:-MOST_AXES]
    return a


def _real_to_complex(a: Any, axes: Shape) -> Any:
    if a.shape[axes[-1]] == 1:
        return _complex_to_complex(a.astype(_complex_type(a._element)), axes, False)
    others = sorted(axis for axis in axes[:-1] if a.shape[axis] > 1)
    half = _along(a, [*others[1 - MOST_AXES :], axes[-1]], False)
    return _complex_to_complex(half, tuple(others[: 1 - MOST_AXES]), False)


def _complex_to_real(a: Any, axes: Shape, length: int) -> Any:
    last, half = axes[-1], _complex_to_complex(a, axes[:-1], True)
    if length == 1:
        return copied(half.real)
    if half is a:
        half = moved_back(copied(moved_last(a, [last])), [last])
    # A real signal's constant and highest terms are real. NumPy ignores their imaginary parts, and cuFFT may not.
    ends = half.imag[along(last, slice(None, None, length // 2) if length % 2 == 0 else 0)]
    operate(_zero, ends, out=ends)
    return _along(half, [last], True, length)


def _zero(like: Node) -> Node:
    return formula("0", like.type, shape=like.shape)


def _scaled(x: Node, factor: Node) -> Node:
    """Each part by itself, so that an infinity makes no NaN of the other."""
    text = "complex({0}.real * {1}, {0}.imag * {1})" if kind_of(x.type) == "c" else "{0} * {1}"
    return formula(text, x.type, x, graph.convert(factor, real_type(x.type)))


def _lengths(a: Any, sizes: Any, axes: Any, to_real: bool) -> dict[int, int]:
    """The number of points along each transformed axis, in the order given."""
    sizes = None if sizes is None else list(sizes)
    if axes is None:
        axes = range(a.ndim) if sizes is None else range(-len(sizes), 0)
    axes = [normalize_axis_index(axis, a.ndim) for axis in extents(axes)]
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError(f"`s` has {len(sizes)} lengths, and `axes` has {len(axes)} axes")
    if len(set(axes)) < len(axes):
        raise ValueError(f"the axes {axes} must differ; to transform one twice, call this twice")
    lengths = {}
    for axis, size in zip(axes, sizes or [None] * len(axes), strict=True):
        if size is None:
            size = 2 * (a.shape[axis] - 1) if to_real and axis == axes[-1] else a.shape[axis]
        lengths[axis] = a.shape[axis] if size == -1 else operator.index(size)
        if lengths[axis] < 1:
            raise ValueError(f"a transform needs at least one point, and along the axis {axis} it has {size}")
    return lengths


def _transformed(name: str, a: Any, sizes: Any, axes: Any, norm: str | None, as_inverse: bool) -> Any:
    """`name` is "fft", "ifft", "rfft" or "irfft". `as_inverse` says which scale `norm` gives it."""
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'`norm` must be "backward", "ortho" or "forward", not {norm!r}')
    a = numbers(a)
    if name == "rfft" and kind(a) == "c":
        raise TypeError("this transform takes real numbers; for complex ones, use `fft` or `fftn`")
    lengths, element = _lengths(a, sizes, axes, name == "irfft"), _complex_type(a._element)
    axes, count = tuple(lengths), math.prod(lengths.values())
    if not axes and "r" in name:
        raise ValueError("a real transform needs at least one axis")
    halved = lengths | {axis: lengths[axis] // 2 + 1 for axis in axes[-1:]}
    source = _resized(a, halved if name == "irfft" else lengths, real_type(element) if name == "rfft" else element)
    if source.size == 0:
        shape = [(halved if name == "rfft" else lengths).get(axis, extent) for axis, extent in enumerate(a.shape)]
        return creation.empty(shape, real_type(element) if name == "irfft" else element)
    if name == "rfft":
        result = _real_to_complex(source, axes)
    elif name == "irfft":
        result = _complex_to_real(source, axes, lengths[axes[-1]])
    else:
        result = _complex_to_complex(source, axes, name == "ifft")
    if norm == "ortho" or (norm == "forward") != as_inverse:
        factor = 1 / math.sqrt(count) if norm == "ortho" else 1 / count
        return operate(
            _scaled, result, factor, out=None if result._contiguous else empty(result.shape, result._element)
        )
    return copied(result) if result is source else contiguous(result)


def _one_axis(name: str, doc: str) -> Function:
    def function(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
        if n == -1:
            raise ValueError("a transform needs at least one point, and `n` is -1")
        return _transformed(name, a, [n], [axis], norm, name[0] == "i")

    function.__name__, function.__doc__ = name, f"{doc} along an axis, cut or filled up to `n` points."
    return routine(function)


def _several_axes(name: str, doc: str, default: Shape | None) -> Function:
    def function(a: Any, s: Any = None, axes: Any = default, norm: str | None = None, out: Any = None) -> Any:
        return _transformed(name, a, s, axes, norm, name[0] == "i")

    function.__name__ = name + ("2" if default else "n")
    function.__doc__ = f"{doc} along some axes, by default {'the last two' if default else 'all'}, with `s` points."
    return routine(function)


_DOCS = {
    "fft": "The discrete Fourier transform",
    "ifft": "The inverse transform",
    "rfft": "The half of a real signal's transform that determines it,",
    "irfft": "The real signal that has this half of a transform,",
}
fft, ifft, rfft, irfft = (_one_axis(*each) for each in _DOCS.items())
fft2, ifft2, rfft2, irfft2 = (_several_axes(*each, (-2, -1)) for each in _DOCS.items())
fftn, ifftn, rfftn, irfftn = (_several_axes(*each, None) for each in _DOCS.items())


@routine
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The real transform of a Hermitian signal, of which `a` is the first half."""
    return _transformed("irfft", numbers(a).conj(), [n], [axis], norm, False)


@routine
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    """The first half of the Hermitian signal that has this real transform."""
    return _transformed("rfft", a, [n], [axis], norm, True).conj()


def _frequency(count: int, element: ScalarType, positive: Node, period: Node, unit: Node) -> Node:
    cycles = formula("{0} if {0} < {1} else {0} - {2}", _types.int64, graph.position((count,), 0), positive, period)
    return graph.convert(ufuncs.apply(np.multiply, cycles, unit), element)


def _frequencies(n: Any, d: Any, dtype: Any, device: str | None, is_half: bool) -> Any:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"`n` must be a positive integer, not {n!r}")
    n, element = int(n), ufuncs.number_type(float if dtype is None else dtype)
    if kind_of(element) != "f":
        raise ValueError(f"frequencies are real floats, not {element}")
    count = n // 2 + 1 if is_half else n
    with devices.device(device_named(device) or devices.current_device()):
        return operate((_frequency, count, element), count if is_half else (n + 1) // 2, n, 1.0 / (n * float(d)))


def fftfreq(n: int, d: float = 1.0, device: str | None = None, *, dtype: Any = None) -> Any:
    """The frequency of each term of the transform of `n` samples that lie `d` apart."""
    return _frequencies(n, d, dtype, device, False)


def rfftfreq(n: int, d: float = 1.0, device: str | None = None, *, dtype: Any = None) -> Any:
    """The same for the terms of `rfft`."""
    return _frequencies(n, d, dtype, device, True)


def _shifted(x: Any, axes: Any, way: int) -> Any:
    x = operand(x)
    axes = range(x.ndim) if axes is None else [normalize_axis_index(axis, x.ndim) for axis in extents(axes)]
    return joining.roll(x, [way * (x.shape[axis] // 2) for axis in axes], axes)


@routine
def fftshift(x: Any, axes: Any = None) -> Any:
    """Rolls the zero frequency to the centre, along some axes or all."""
    return _shifted(x, axes, 1)


@routine
def ifftshift(x: Any, axes: Any = None) -> Any:
    """Undoes `fftshift`."""
    return _shifted(x, axes, -1)
