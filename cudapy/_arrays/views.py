"""Other views of a `CudaArray`'s memory. Steps are strides counted in elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._runtime.differentiation import is_differentiated
from .host_memory import contiguous_steps, storage_dtype
from .methods import attribute, method


def restride(array: CudaArray, shape: Sequence[int], steps: Sequence[int]) -> CudaArray:
    return _core.view(array, 0, array._element, shape, steps)


def as_integers(values: tuple[Any, ...]) -> tuple[int, ...]:
    """Of `f(2, 3)` or `f((2, 3))`."""
    if len(values) == 1 and np.iterable(values[0]):
        values = tuple(values[0])
    return tuple(map(operator.index, values))


def contiguous_copy(array: CudaArray, stream: Any = None) -> CudaArray:
    result = _core.empty(array.shape, array._element, array.device, stream)
    _core.copy(result, array, stream)
    return result


def viewable(array: CudaArray) -> CudaArray:
    """The array itself, or a copy of a scalar, which no view may change."""
    return contiguous_copy(array) if array._is_scalar else array


@method("transpose")
def transpose(self: CudaArray, *order: Any, axes: Any = None) -> CudaArray:
    """A view with the axes in another order, by default reversed."""
    shape, steps = self.shape, self._steps
    given = order or (axes,)
    wanted = range(self.ndim)[::-1] if given[0] is None else as_integers(given)
    chosen = [axis + self.ndim if axis < 0 else axis for axis in wanted]
    if sorted(chosen) != list(range(self.ndim)):
        np.broadcast_to(False, shape).transpose(wanted)  # Raises NumPy's own error.
    return restride(viewable(self), [shape[axis] for axis in chosen], [steps[axis] for axis in chosen])


@attribute("T")
def transposed(self: CudaArray) -> CudaArray:
    """A view with the axes reversed."""
    return transpose(self)


@method("reshape")
def reshape(self: CudaArray, *shape: Any, order: str = "C") -> CudaArray:
    """The same elements in another shape, where one extent may be -1: a view if there can be one, else a copy."""
    extents = _resolve_shape(as_integers(shape), self.size)
    if is_fortran_order(self, order):
        return reshape(self.T, extents[::-1]).T
    steps = reshaped_steps(self.shape, self._steps, extents) if not self._contiguous else contiguous_steps(extents)
    if steps is None:
        return restride(contiguous_copy(self), extents, contiguous_steps(extents))
    return restride(viewable(self), extents, steps)


def is_fortran_order(array: CudaArray, order: str) -> bool:
    if order not in ("C", "F", "A"):
        raise ValueError(f'order must be "C", "F" or "A", not {order!r}')
    return order == "F" or (order == "A" and not array._contiguous and array.T._contiguous)


def _resolve_shape(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    known = math.prod(extent for extent in shape if extent != -1)
    extents = shape
    if shape.count(-1) == 1 and known > 0:
        extents = tuple(size // known if extent == -1 else extent for extent in shape)
    if math.prod(extents) != size or any(extent < 0 for extent in extents):
        raise ValueError(f"cannot reshape an array of size {size} into the shape {shape}")
    return extents


def reshaped_steps(shape: Sequence[int], steps: Sequence[int], wanted: Sequence[int]) -> tuple[int, ...] | None:
    """Merges the axes that continue each other into runs, then splits the runs. None if an axis would span two."""
    runs: list[tuple[int, int]] = []
    for extent, step in zip(shape, steps, strict=True):
        if extent != 1:
            runs.append((runs.pop()[0] * extent if runs and runs[-1][1] == extent * step else extent, step))
    result = []
    remaining, step = 1, 1
    for extent in reversed(wanted):
        if remaining == 1 and extent != 1:
            remaining, step = runs.pop()
        if remaining % extent:
            return None
        result.append(step)
        remaining, step = remaining // extent, step * extent
    return tuple(reversed(result))


@method("ravel")
def ravel(self: CudaArray, order: str = "C", stream: Any = None) -> CudaArray:
    """The elements in one contiguous dimension: a view if there can be one, else a copy."""
    ordered = self.T if is_fortran_order(self, order) else self
    return reshape(ordered if ordered._contiguous else contiguous_copy(dense(ordered), stream or None), self.size)


def dense(array: CudaArray) -> CudaArray:
    """The array itself. Raises TypeError if it is ragged."""
    return restride(array, array.shape, array._steps) if array._ragged else array


@method("squeeze")
def squeeze(self: CudaArray, axis: Any = None, stream: Any = None) -> CudaArray:
    """A view without the given axes of extent 1, or without all of them."""
    return reshape(self, np.broadcast_to(False, dense(self).shape).squeeze(axis).shape)


def broadcast(array: CudaArray, shape: Sequence[int]) -> CudaArray:
    """As NumPy stretches the value of an assignment."""
    axes = list(zip(array.shape, array._steps, strict=True))
    while len(axes) > len(shape) and axes[0][0] == 1:
        del axes[0]
    axes[:0] = [(1, 0)] * (len(shape) - len(axes))
    if len(axes) != len(shape) or any(have not in (1, want) for (have, _), want in zip(axes, shape, strict=True)):
        raise ValueError(f"could not broadcast a value of shape {array.shape} into the shape {tuple(shape)}")
    return restride(array, shape, [step if extent != 1 else 0 for extent, step in axes])


def _steps_for(array: CudaArray, itemsize: int, what: str) -> list[int]:
    strides = [step * array.itemsize if n > 1 else 0 for n, step in zip(array.shape, array._steps, strict=True)]
    if any(stride % itemsize for stride in strides):
        raise TypeError(f"{what} would not lie a whole number of elements apart; use `toHost()` or a kernel")
    return [stride // itemsize for stride in strides]


def field(array: CudaArray, name: str) -> CudaArray:
    record = storage_dtype(array._element)
    if record.fields is None:
        raise IndexError(f"only a structured array has fields, and this one holds {array._element}")
    if name not in record.fields:
        raise ValueError(f"no field is named {name!r}; the fields are {record.names}")
    dtype, offset = record.fields[name][:2]
    steps = _steps_for(array, dtype.base.itemsize, f"the values of the packed field {name!r}")
    shape = (*array.shape, *dtype.shape)
    return _core.view(array, offset, _types.as_element(dtype.base), shape, (*steps, *contiguous_steps(dtype.shape)))


def _parts_of(element: _types.Element) -> set[Any]:
    """The types of the real numbers in it."""
    if isinstance(element, _types.ScalarType):
        return {{"complex64": "float32", "complex128": "float64"}.get(element.name, element.name)}
    return set().union(*(_parts_of(_types.element_of_dtype(element[name].base)) for name in element.names or ()))


@method("view")
def view(self: CudaArray, dtype: Any = None) -> CudaArray:
    """The same bytes as another type. If that differs in size, the last axis must be contiguous, and changes length."""
    element = self._element if dtype is None else _types.as_element(dtype)
    if is_differentiated(self) and _parts_of(element) != _parts_of(self._element):
        raise TypeError("a differentiated array cannot be viewed as numbers of another type; convert it with `astype`")
    if element.itemsize == self.itemsize:
        return _core.view(viewable(self), 0, element, self.shape, self._steps)
    steps = self._steps
    if not steps or (steps[-1] != 1 and self.shape[-1] > 1):
        raise ValueError("To change to a dtype of a different size, the last axis must be contiguous; view a `copy()`")
    if self.shape[-1] * self.itemsize % element.itemsize:
        raise ValueError(
            f"the last axis has {self.shape[-1] * self.itemsize} bytes, which do not divide evenly into {element}"
        )
    outer_steps = _steps_for(restride(self, self.shape[:-1], steps[:-1]), element.itemsize, "the rows")
    shape = (*self.shape[:-1], self.shape[-1] * self.itemsize // element.itemsize)
    return _core.view(self, 0, element, shape, (*outer_steps, 1))
