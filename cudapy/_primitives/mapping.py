"""`map`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core import CudaArray
from .._errors import CompileError
from .._kernel_names import idx
from .kernels import calling, kernel_for, note_type
from .operands import empty, on_one_device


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
        arrays, shape, element = _choose_items(f, on_one_device(operands))
        count = len(arrays[0])
        if isinstance(element, tuple):
            results = tuple(empty(count, each, arrays[0]) for each in element)
            kernel_for(f, _store_items)(count)(f, results, *arrays)
            return tuple(result.reshape(shape) for result in results)
        result = empty(count, element, arrays[0])
        kernel_for(f, _store_value)(count)(f, result, *arrays)
        return result if len(shape) == 1 else result.reshape(shape)


def _choose_items(f: Any, arrays: list[CudaArray]) -> tuple[list[CudaArray], tuple[int, ...], Any]:
    """Arrays whose items, elements or else rows, `f` takes; the shape of the result; and its element type."""
    result_type = kernel_for(f, _note_result)._noted_type
    shapes = [array.shape for array in arrays]
    failure: Exception = ValueError(f"map takes arrays of one shape, and these have {' and '.join(map(str, shapes))}")
    if len(set(shapes)) == 1 and not any(array._ragged for array in arrays):
        flat = [array if array.ndim == 1 else array.ravel() for array in arrays]
        try:
            return flat, shapes[0], result_type(f, *flat)
        except CompileError as error:
            failure = error
    if len({shape[:1] for shape in shapes}) == 1 and any(array.ndim > 1 for array in arrays):
        try:
            return arrays, shapes[0][:1], result_type(f, *arrays)
        except CompileError:
            if any(array._ragged for array in arrays):
                raise
    raise failure
