"""A `CudaArray` as text."""

from __future__ import annotations

import numpy as np

from .. import _types
from .._core import CudaArray
from .._runtime.differentiation import as_constants
from .._types.dtypes import HostArray
from .methods import method


@method("__repr__")
def _repr(self: CudaArray) -> str:
    """Shows no elements, since reading them would wait for the device and could raise a kernel's fault."""
    extent = f"ragged, {len(self)} rows, {self.size} elements" if self._ragged else f"shape={self.shape}"
    return f"<CudaArray {extent}, dtype={_types.element_name(self._element)}, device={self.device}>"


@method("__str__")
def _str(self: CudaArray) -> str:
    """Waits, and gives NumPy's text. Of a large array, only the elements that it shows are read."""
    with as_constants():
        return _text(self)


def _text(self: CudaArray) -> str:
    options = np.get_printoptions()
    if self.size <= options["threshold"] or self.ndim == 0:
        return str(self.toList() if self._ragged else self.toHost())
    if self._ragged:
        return repr(self)
    # With no edge items, NumPy still shows the last element.
    return np.array2string(_edges(self, max(options["edgeitems"], 1)), threshold=0)


def _edges(array: CudaArray, count: int) -> HostArray:
    """Leaves one element in place of the middle of each long axis, where NumPy prints its dots."""
    for axis, extent in enumerate(array.shape):
        if extent > 2 * count + 1:
            ends = slice(count + 1), slice(extent - count, extent)
            return np.concatenate([_edges(array[(*[slice(None)] * axis, end)], count) for end in ends], axis)
    return array.toHost()


@method("__format__")
def _format(self: CudaArray, spec: str) -> str:
    if self.ndim == 0:
        with as_constants():
            return format(self[()], spec)
    if spec:
        raise TypeError(f"only an array with no dimensions takes a format such as {spec!r}; index it first")
    return str(self)
