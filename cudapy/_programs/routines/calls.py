"""What the functions here share: how they are called, and how they take and move arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays import transfers
from ..._arrays.conversion import asarray
from ..._arrays.host_memory import inverse, to_storage
from ..._arrays.views import dense
from ..._core import CudaArray
from ..._types import Element, ScalarType
from ..ops import eager, functions, graph, indexing, ufuncs
from ..ops.graph import Shape, kind_of

Function = Callable[..., Any]

# Below this size the one kernel that copies any view serves, and no other need be compiled.
_LARGE_BYTES = 1 << 20


def _arrays_among(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, CudaArray | eager.Deferred):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += [item for item in value if isinstance(item, CudaArray | eager.Deferred)]
    return found


def _wrap(function: Function, needs_arrays: bool) -> Function:
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    out_place = positional.index("out") if "out" in positional else None

    def on_real_arrays(names: Sequence[str], *values: Any) -> Any:
        count = len(values) - len(names)
        return function(*values[:count], **dict(zip(names, values[count:], strict=True)))

    def call(*args: Any, **kwargs: Any) -> Any:
        out = args[out_place] if out_place is not None and len(args) > out_place else kwargs.get("out")
        arrays = _arrays_among((*args, *kwargs.values()))
        deferred = [each for each in arrays if type(each) is not CudaArray]
        previous = _core.choose_device(eager.device_of(arrays))
        try:
            if deferred and needs_arrays:
                result = deferred[0]._at_once(on_real_arrays, (tuple(kwargs), *args, *kwargs.values()))
            else:
                result = function(*args, **kwargs)
        finally:
            _core.choose_device(previous)
        return functions.store(result, out)

    function.__name__ = function.__qualname__ = function.__name__.removesuffix("_")
    return functools.wraps(function)(call)


def routine(function: Function) -> Function:
    """Runs a function with its arrays' device as the current one, and stores its result in any `out`.

    The function need use `out` only where its type matters. In a fused function, its arrays are computed first.
    """
    return _wrap(function, True)


def fusable(function: Function) -> Function:
    """The same for one that only operates on its arrays, so that `fuse` can join it to other steps."""
    return _wrap(function, False)


def operand(value: Any) -> Any:
    """An array, or what stands for one. Host data is copied to the current device, with NumPy's type for it."""
    if isinstance(value, CudaArray):
        return dense(value)
    if isinstance(value, eager.Deferred):
        return value
    if isinstance(value, list | tuple) and value and isinstance(value[0], CudaArray):
        return asarray(value)
    host = eager.on_host(value)
    element = _types.element_of_dtype(host.dtype)
    return transfers.upload(to_storage(host, element), element, None)


def numbers(value: Any) -> Any:
    """The same, where records will not do."""
    array = operand(value)
    graph.require_numbers(graph.argument(0, array._element))
    return array


def integers(value: Any, subject: str) -> Any:
    array = numbers(np.zeros(0, np.intp) if isinstance(value, list | tuple | range) and not value else value)
    if kind(array) not in "biu":
        raise TypeError(f"{subject} must be integers, not {array.dtype}; convert them with `astype`")
    return converted(array, _types.int64) if kind(array) == "b" else array


def on_host(value: Any) -> Any:
    """A small argument that decides a shape or an index, as a NumPy array. One on a device is waited for."""
    return value.toHost() if isinstance(value, CudaArray) else eager.on_host(value)


def extents(value: Any) -> Shape:
    """Of an integer or a sequence of them."""
    is_sequence = np.ndim(value) > 0 if hasattr(value, "ndim") else np.iterable(value)
    return tuple(map(operator.index, value)) if is_sequence else (operator.index(value),)


def kind(array: Any) -> str:
    return kind_of(array._element)


def is_complex(array: Any) -> bool:
    return isinstance(array._element, ScalarType) and kind(array) == "c"


def common_element(*arrays: Any) -> Any:
    first = arrays[0]._element
    if all(array._element is first or array._element == first for array in arrays):
        return first
    return ufuncs.common_type(*(graph.argument(0, array._element) for array in arrays))


def inexact(element: ScalarType) -> ScalarType:
    return element if kind_of(element) in "fc" else _types.float64


def real_type(element: ScalarType) -> ScalarType:
    return {"complex64": _types.float32, "complex128": _types.float64}.get(element.name, element)


def host_dtype(element: ScalarType) -> np.dtype[Any]:
    """What stands for a type when NumPy is asked about it."""
    return np.dtype(np.float32) if element is _types.bfloat16 else element.dtype


def empty(shape: int | Sequence[int], element: Element) -> Any:
    return _core.empty(shape, element, None, None)


def converted(array: Any, element: Element) -> Any:
    return array if array._element is element or array._element == element else array.astype(element)


def assign(target: CudaArray, source: Any) -> None:
    """`target[...] = source`, for a device array or a number, at the speed of memory whatever the strides."""
    element = target._element
    is_small = target.nbytes < _LARGE_BYTES
    if not isinstance(source, CudaArray):
        if is_small or not isinstance(element, ScalarType) or element is _types.bfloat16:
            target[...] = source
            return
        source = to_storage(source, element)[()]
    elif not isinstance(element, ScalarType) or source._element is element:
        is_block = target._contiguous and source._contiguous and source.size == target.size
        if is_small or is_block or not isinstance(element, ScalarType):
            target[...] = source
            return
    eager.operate((ufuncs.cast, element), source, out=target)


def copied(array: CudaArray) -> Any:
    """In C order."""
    result = empty(array.shape, array._element)
    assign(result, array)
    return result


def contiguous(array: CudaArray) -> Any:
    return array if array._contiguous else copied(array)


def flat(array: CudaArray) -> Any:
    return array if array.ndim == 1 else contiguous(array).reshape(array.size)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The index that applies an item to one axis."""
    return *[slice(None)] * axis, item, Ellipsis


def picked(array: CudaArray, indices: CudaArray, axis: int = 0) -> Any:
    """`take`, for indices that are known to be in range. It does not wait."""
    return indexing.gather(array, list(along(axis, indices)), checked=False)


def moved_last(array: CudaArray, axes: Sequence[int]) -> Any:
    """A view that ends in the given axes."""
    return array.transpose([*(axis for axis in range(array.ndim) if axis not in axes), *axes])


def moved_back(array: CudaArray, axes: Sequence[int]) -> Any:
    """The view that undoes `moved_last`."""
    order = [*(axis for axis in range(array.ndim) if axis not in axes), *axes]
    return array.transpose(inverse(order))


def as_scalar(array: Any) -> Any:
    """Marks a new result with no dimensions as a value."""
    array._is_scalar = array.ndim == 0
    return array
