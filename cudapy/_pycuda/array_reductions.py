"""The reductions of `pycuda.gpuarray`. Each takes all the elements, and gives an array with no dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import CudaArray
from .array_functions import require_device_array
from .arrays import placed
from .streams import on


def _chosen(array: CudaArray, subset: CudaArray | None) -> Any:
    """A subset counts the elements in the order of memory."""
    return array if subset is None else array.ravel("A")[subset]


def _reduce(function: Any, a: CudaArray, subset: Any, stream: Any, allocator: Any = None, **options: Any) -> CudaArray:
    require_device_array(function.__name__.removeprefix("nan"), a)
    with on(stream):
        return placed(function(_chosen(a, subset), **options), allocator)


def subset_sum(subset: Any, a: CudaArray, dtype: Any = None, stream: Any = None, allocator: Any = None) -> CudaArray:
    """The sum of the elements at those indices."""
    return _reduce(np.sum, a, subset, stream, allocator, dtype=dtype)


def subset_min(subset: Any, a: CudaArray, stream: Any = None) -> CudaArray:
    """The least of the elements at those indices."""
    return _reduce(np.nanmin, a, subset, stream)


def subset_max(subset: Any, a: CudaArray, stream: Any = None) -> CudaArray:
    """The greatest of the elements at those indices."""
    return _reduce(np.nanmax, a, subset, stream)


def subset_dot(
    subset: Any, a: CudaArray, b: CudaArray, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> CudaArray:
    """The sum of the products at those indices."""
    require_device_array("dot", a)
    require_device_array("dot", b)
    if subset is None and a.size != b.size:
        raise ValueError(f"`dot` pairs the elements of arrays of one size, and these have {a.size} and {b.size}")
    with on(stream):
        if subset is None and a.shape != b.shape:
            a, b = a.ravel("A"), b.ravel("A")
        # Integers are multiplied in 64 bits, as they are added, since a narrow product would wrap.
        kinds = {getattr(array.dtype, "kind", "f") for array in (a, b)} - {"b"}
        wide = np.uint64 if kinds == {"u"} else np.int64 if kinds in ({"i"}, {"i", "u"}) else None
        products = np.multiply(_chosen(a, subset), _chosen(b, subset), dtype=wide)
        return placed(products.sum(dtype=dtype), allocator)


def dot(a: CudaArray, b: CudaArray, dtype: Any = None, stream: Any = None, allocator: Any = None) -> CudaArray:
    """The sum of the products of all the elements, also of matrices. Complex numbers are not conjugated."""
    return subset_dot(None, a, b, dtype, stream, allocator)


def sum(a: CudaArray, dtype: Any = None, stream: Any = None, allocator: Any = None) -> CudaArray:
    """The sum. Integers add up in 64 bits, unless `dtype` says otherwise."""
    return subset_sum(None, a, dtype, stream, allocator)


def min(a: CudaArray, stream: Any = None) -> CudaArray:
    """The least element. NaN is passed over."""
    return subset_min(None, a, stream)


def max(a: CudaArray, stream: Any = None) -> CudaArray:
    """The greatest element. NaN is passed over."""
    return subset_max(None, a, stream)


def any(a: CudaArray, stream: Any = None, allocator: Any = None) -> CudaArray:
    """Whether some element is not zero."""
    return _reduce(np.any, a, None, stream, allocator)


def all(a: CudaArray, stream: Any = None, allocator: Any = None) -> CudaArray:
    """Whether no element is zero."""
    return _reduce(np.all, a, None, stream, allocator)
