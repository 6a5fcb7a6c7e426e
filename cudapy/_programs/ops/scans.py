"""Operations whose results depend on all the earlier elements: running sums, and selection by a mask."""

from __future__ import annotations

import math
import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ... import _core, _types
from ..._core import CudaArray
from ..functional import scan
from ..generated import kernel_from
from . import eager, graph
from .graph import Node

# Up to this many long lines are each scanned by the whole device; otherwise each line has one thread.
_FEW_LINES, _LONG_LINE = 256, 1 << 14

_SUM_LINES = """
def sum_lines(source, target):
    total = target[idy, 0, idx] = source[idy, 0, idx]
    for k in range(1, source.shape[1]):
        total = target[idy, k, idx] = {cast}(total + source[idy, k, idx])
"""


def running_sums(array: CudaArray, axis: Any) -> CudaArray:
    """In the array's own type."""
    if axis is None or array.ndim == 0:
        array, axis = array.ravel(), axis or 0
    axis = normalize_axis_index(axis, array.ndim)
    if array.ndim == 1:
        return scan(operator.add, array)
    shape = outer, length, inner = math.prod(array.shape[:axis]), array.shape[axis], math.prod(array.shape[axis + 1 :])
    source, target = array.reshape(shape), _core.empty(shape, array._element, array.device, None)
    if outer * inner <= _FEW_LINES and length >= _LONG_LINE:
        for line in range(outer * inner):
            key = line // inner, slice(None), line % inner
            target[key] = scan(operator.add, source[key])
    elif length:
        kernel_from(_SUM_LINES.format(cast=graph.cast_name(array.elemType())))(inner, outer)(source, target)
    return target.reshape(array.shape)


def compress(values: CudaArray, mask: CudaArray) -> CudaArray:
    """The values where a mask of the same shape is true, in one dimension."""
    from ..primitives import selection

    return selection.compress(values.reshape(-1), mask.reshape(-1))


def _indices(axis: int, like: Node) -> Node:
    return graph.position(like.shape, axis)


def nonzero(condition: Any) -> tuple[CudaArray, ...]:
    mask = eager.on_device(condition, eager.device_of([condition]))
    if not isinstance(mask, CudaArray) or mask.ndim == 0:
        raise ValueError("a condition with no dimensions has no indices")
    mask = mask.astype(_types.bool_, copy=False)
    return tuple(compress(eager.operate((_indices, axis), mask), mask) for axis in range(mask.ndim))
