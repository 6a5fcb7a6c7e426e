"""`map`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core import CudaArray
from ..._errors import CompileError
from ..._kernels.names import idx
from .kernels import calling, kernel_for, note_type, on_python_ints
from .operands import empty, holds_python_ints, on_one_device


def _apply(f: Any, arrays: Any, *items: Any) -> Any:
    """Gathers this thread's item of each array, one more in each call, all of which the compiler resolves."""
    if len(arrays) == 0:
        return f(*items)
    return _apply(f, arrays[1:], *items, arrays[0][idx])


def _note_result(f: Any, *arrays: Any) -> None:
    note_type(_apply(f, arrays))


def _store_value(f: Any, result: Any, *arrays: Any) -> None:
    result[idx] = _apply(f, arrays)


def _store_items(f: Any, results: Any, *arrays: Any) -> None:
    for result, item in zip(results, _apply(f, arrays)):  # noqa: B905
        result[idx] = item


def map_arrays(f: Any, operands: Sequence[Any]) -> CudaArray | tuple[CudaArray, ...]:
    with calling(f, len(operands), "map"):
        uploaded = on_one_device(operands)
        f, arrays, shape, element = _choose_items(f, uploaded, list(map(holds_python_ints, operands, uploaded)))
        count = len(arrays[0])
        if isinstance(element, tuple):
            results = tuple(empty(count, each, uploaded[0]) for each in element)
            kernel_for(f, _store_items)(count)(f, results, *arrays)
            return tuple(result.reshape(shape) for result in results)
        result = empty(count, element, uploaded[0])
        kernel_for(f, _store_value)(count)(f, result, *arrays)
        return result if len(shape) == 1 else result.reshape(shape)


def _choose_items(f: Any, arrays: list[CudaArray], exact: list[bool]) -> tuple[Any, list[Any], tuple[int, ...], Any]:
    """What to call; arrays whose items, elements or else rows, it takes; the result's shape; and its element type."""
    result_type = kernel_for(f, _note_result)._noted_type
    shapes = [array.shape for array in arrays]
    failure: Exception = ValueError(f"map takes arrays of one shape, and these have {' and '.join(map(str, shapes))}")
    if len(set(shapes)) == 1 and not any(array._ragged for array in arrays):
        flat = [array if array.ndim == 1 else array.ravel() for array in arrays]
        try:
            on_elements = on_python_ints(f, *exact)
            return on_elements, flat, shapes[0], result_type(on_elements, *flat)
        except CompileError as error:
            failure = error
    if len({shape[:1] for shape in shapes}) == 1 and any(array.ndim > 1 for array in arrays):
        # Only as lists do rows have Python's ints.
        rows = [array.toList() if is_exact else array for array, is_exact in zip(arrays, exact, strict=True)]
        try:
            return f, rows, shapes[0][:1], result_type(f, *rows)
        except CompileError:
            if any(array._ragged for array in arrays):
                raise
    raise failure
