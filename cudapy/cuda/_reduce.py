"""`cuda.reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import CudaArray
from . import _jit
from ._memory import is_cuda_array, on_stream, to_device


def total_of(function: Any, items: CudaArray, initial: Any) -> CudaArray:
    """An array of one element, of the items' own type."""
    from .._programs.primitives import kernels, reduction

    return reduction.as_tree(kernels.under_numbas_rules(function), items, initial, items._element)


def vector_on_device(data: Any) -> CudaArray:
    items = to_device(data)
    if items.ndim != 1:
        raise TypeError(f"reduce takes a one-dimensional array, and this one has {items.ndim} dimensions")
    return items


class Reduce:
    """Reduces one-dimensional arrays with a function of two values, which must be associative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        self._combine = _jit.jit(functor, device=True)

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        """Combines the first `size` items of `arr` with `init`.

        Returns the result, or writes it to the first element of the device array `res` without waiting.
        """
        with on_stream(stream):
            items = vector_on_device(arr)[:size]
            total = total_of(self._combine, items, items.dtype.type(init))
            if res is None:
                return total[0]
            target = to_device(res) if is_cuda_array(res) else res
            target[:1] = total
            return None


reduce = Reduce
