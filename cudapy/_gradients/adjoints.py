"""The adjoints of a backward pass: for each memory, bytes laid out alike that hold the gradient of each element."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays.views import broadcast, restride
from .._core import CudaArray
from .._kernels.compiling import kernel
from .._kernels.names import idx
from .._types import ScalarType
from .memory import Memory, Place, is_inexact, new_bytes, span_of


class Adjoints:
    """One that is absent is all zeros."""

    def __init__(self) -> None:
        self._bytes: dict[Memory, CudaArray] = {}
        self._borrowed: set[Memory] = set()  # These are the user's arrays, to be copied before any change.

    def __contains__(self, memory: Memory) -> bool:
        return memory in self._bytes

    def drop(self, memory: Memory) -> None:
        self._bytes.pop(memory, None)
        self._borrowed.discard(memory)

    def to_overwrite(self, memory: Memory) -> CudaArray:
        """For one that is absent, and whose every byte is about to be written."""
        whole = self._bytes[memory] = new_bytes(memory.size, memory.device)
        return whole

    def to_read(self, memory: Memory) -> CudaArray:
        if memory not in self._bytes:
            _core.fill_bytes(self.to_overwrite(memory), 0, None)
        return self._bytes[memory]

    def to_change(self, memory: Memory) -> CudaArray:
        if memory in self._borrowed:
            self._borrowed.remove(memory)
            self._bytes[memory] = self._bytes[memory].copy()
        return self.to_read(memory)

    def read(self, place: Place) -> CudaArray | None:
        return place.view_in(self._bytes[place.memory]) if place.memory in self._bytes else None

    def clear(self, place: Place) -> None:
        if place.is_whole:
            self.drop(place.memory)
        elif place.memory in self._bytes:
            view = place.view_in(self.to_change(place.memory))
            if view._contiguous:
                _core.fill_bytes(view, 0, None)
                return
            zero = _core.empty((), view._element, view.device, None)
            _core.fill_bytes(zero, 0, None)
            _core.copy(view, broadcast(zero, view.shape), None)

    def take(self, place: Place) -> tuple[CudaArray | None, bool]:
        """Clears an array's adjoint, and gives what it was; also whether the caller may change that."""
        adjoint, is_free = self.read(place), place.memory not in self._borrowed
        if adjoint is not None and not place.is_whole:
            adjoint, is_free = adjoint.copy(), True
        self.clear(place)
        return adjoint, is_free

    def add(self, place: Place, gradient: CudaArray, is_free: bool = False) -> None:
        """`gradient` has the array's shape. Unless it `is_free`, it is never changed."""
        if gradient._element != place.element:
            gradient, is_free = _converted(gradient, place.element), True
        if place.is_whole and place.memory not in self._bytes:
            if not gradient._contiguous:
                gradient, is_free = _dense_copy(gradient), True
            self._bytes[place.memory] = span_of(gradient)
            if not is_free:
                self._borrowed.add(place.memory)
        elif gradient.size:
            _accumulate(place.view_in(self.to_change(place.memory)), gradient)


class WideAdjoint:
    """A copy, with elements of twice the size, of the adjoint of overlapping arrays of one type."""

    def __init__(self, adjoints: Adjoints, places: list[Place]) -> None:
        self._places, self._narrow = places, adjoints.to_change(places[0].memory)
        self._begin, end = min(place.begin for place in places), max(place.end for place in places)
        element = places[0].element
        elements = _core.view(self._narrow, self._begin, element, ((end - self._begin) // element.itemsize,), (1,))
        self._wide: CudaArray = elements.astype(_types.float64 if element.itemsize == 4 else _types.float32)

    def span(self, place: Place) -> CudaArray:
        return _core.view(
            self._wide, 2 * (place.begin - self._begin), _types.uint8, (2 * (place.end - place.begin),), (1,)
        )

    def put_back(self) -> None:
        for place in self._places:
            shape = tuple(n if step else min(n, 1) for n, step in zip(place.shape, place.steps, strict=True))
            sums = _core.view(self._wide, 2 * (place.offset - self._begin), self._wide._element, shape, place.steps)
            _core.copy(place._replace(shape=shape).view_in(self._narrow), sums.astype(place.element), None)


def _dense_copy(array: CudaArray) -> CudaArray:
    return array.astype(array._element, order="C") if isinstance(array._element, ScalarType) else array.copy()


def _converted(gradient: CudaArray, element: Any) -> CudaArray:
    if not isinstance(element, ScalarType):
        return gradient.view(element)
    return gradient.astype(element)


def _accumulate(target: CudaArray, gradient: CudaArray) -> None:
    if not isinstance(target._element, ScalarType):
        for name in target._element.names or ():
            if is_inexact(_types.element_of_dtype(target._element[name].base)):
                _accumulate(target[name], gradient[name])
        return
    repeated = tuple(axis for axis, step in enumerate(target._steps) if step == 0 and target.shape[axis] > 1)
    if repeated:
        gradient = gradient.sum(axis=repeated, keepdims=True)
        target = restride(target, gradient.shape, target._steps)
    if _may_overlap_itself(target):
        _add_one_by_one(target, gradient)
    else:
        np.add(target, gradient, out=target)  # type: ignore[call-overload]


def _may_overlap_itself(array: CudaArray) -> bool:
    reach = 1
    for step, extent in sorted(zip(map(abs, array._steps), array.shape, strict=True)):
        if extent > 1 and step < reach:
            return True
        reach += step * (extent - 1)
    return False


@kernel
def _add_at_steps(elements: Any, first: int, shape: Any, steps: Any, gradient: Any) -> None:
    rest, at = idx, first
    for axis in range(len(shape) - 1, -1, -1):
        at += rest % shape[axis] * steps[axis]
        rest //= shape[axis]
    elements[at] += gradient[idx]


def _add_one_by_one(target: CudaArray, gradient: CudaArray) -> None:
    offset, begin, _ = _core.place_in_memory(target)
    elements, first = span_of(target).view(target._element), (offset - begin) // target.itemsize
    _add_at_steps(gradient.size)(elements, first, np.array(target.shape), np.array(target._steps), gradient.ravel())
