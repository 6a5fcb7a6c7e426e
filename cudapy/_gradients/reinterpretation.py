"""A view as another type may be older than the differentiated values in its bytes, so each use is checked."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._types import Element, ScalarType
from .._types.dtypes import HostArray
from .memory import Layout, is_inexact, known_memory, memory_of, state


def _layout_of(array: CudaArray) -> Layout:
    return _core.place_in_memory(array)[0], array.shape, tuple(step * array.itemsize for step in array._steps)


def _numbers_in(element: Element, layout: Layout) -> Iterator[tuple[ScalarType, HostArray]]:
    """Each field's type of real number, with an array that has its addresses, and must never be read."""
    offset, shape, strides = layout
    if isinstance(element, ScalarType):
        # NumPy takes no null address.
        interface = {"data": (offset + 1, True), "shape": shape, "strides": strides, "typestr": f"V{element.itemsize}"}
        part = element.underlying_float if "complex" in element.name else element
        yield part, np.asarray(SimpleNamespace(__array_interface__=interface))
        return
    for field, start, *_ in (element.fields or {}).values():
        within = offset + start, (*shape, field.itemsize // field.base.itemsize), (*strides, field.base.itemsize)
        yield from _numbers_in(_types.element_of_dtype(field.base), within)


def note_differentiated(array: CudaArray) -> None:
    """It is about to receive differentiated values."""
    if not array._ragged:
        memory_of(array).filled_as.setdefault(array._element, set()).add(_layout_of(array))


def refuse_other_type(array: CudaArray) -> None:
    memory = None if state.is_paused or array._ragged else known_memory(array)
    for element, layouts in memory.filled_as.items() if memory is not None else ():
        if element == array._element:
            continue
        stored = (numbers for layout in layouts for numbers in _numbers_in(element, layout))
        for (held, there), (seen, here) in itertools.product(stored, _numbers_in(array._element, _layout_of(array))):
            if held != seen and is_inexact(held) and np.shares_memory(there, here):
                raise TypeError(
                    f"this uses differentiated {held.name} numbers through a view of them as {seen.name}, which would "
                    "lose their gradient; convert them with `astype`, or take the view of `cp.stop_gradient(x)`"
                )
