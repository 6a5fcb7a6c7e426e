"""Operations whose results depend on all the earlier elements: running totals, and selection by a mask."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _core, _types
from ..._core import CudaArray
from ..._runtime.differentiation import has_rule
from ..functional import scan
from ..generated import kernel_from
from . import eager, graph
from .graph import Node

# Up to this many long lines are each scanned by the whole device; otherwise each line has one thread.
_FEW_LINES, _LONG_LINE = 256, 1 << 14

_OPERATORS: dict[np.ufunc, Any] = {np.add: operator.add, np.multiply: operator.mul}

_SCAN_LINES = """
def scan_lines(source, target):
    total = target[idy, 0, idx] = source[idy, 0, idx]
    for k in range(1, source.shape[1]):
        total = target[idy, k, idx] = {cast}(np.{name}(total, source[idy, k, idx]))
"""


@has_rule("running totals")
def running_totals(array: CudaArray, ufunc: np.ufunc, axis: Any) -> CudaArray:
    """Under `add`, `multiply`, `minimum` or `maximum`, in the array's own type."""
    combine = _OPERATORS.get(ufunc, ufunc)
    if axis is None or array.ndim == 0:
        array, axis = array.ravel(), axis or 0
    axis = normalize_axis_index(axis, array.ndim)
    if array.ndim == 1:
        return scan(combine, array)
    shape = outer, length, inner = math.prod(array.shape[:axis]), array.shape[axis], math.prod(array.shape[axis + 1 :])
    source, target = array.reshape(shape), _core.empty(shape, array._element, array.device, None)
    if outer * inner <= _FEW_LINES and length >= _LONG_LINE:
        for line in range(outer * inner):
            key = line // inner, slice(None), line % inner
            target[key] = scan(combine, source[key])
    elif length:
        scan_lines = kernel_from(_SCAN_LINES.format(cast=graph.cast_name(array.elemType()), name=ufunc.__name__))
        # The optimiser shares the loops of a launch of one dimension.
        lines = (source.T, target.T) if inner == 1 else (source, target)
        scan_lines(lines[0].shape[2], lines[0].shape[0])(*lines)
    return target.reshape(array.shape)


@has_rule("compress")
def compress(values: CudaArray, mask: CudaArray) -> CudaArray:
    """The values where a mask of the same shape is true, in one dimension."""
    from ..primitives import selection

    return selection.compress(values.reshape(-1), mask.reshape(-1))


def _digits(flat: Node, *extents: Node) -> tuple[Node, ...]:
    digits = []
    for extent in reversed(extents):
        digits.append(graph.formula("{0} % {1}", _types.int64, flat, extent))
        flat = graph.formula("{0} // {1}", _types.int64, flat, extent)
    return graph.formula("{0}", _types.int64, flat), *reversed(digits)


def unravel(flat: CudaArray, shape: graph.Shape) -> tuple[CudaArray, ...]:
    """The indices of places in C order, which must lie inside the shape."""
    indices: tuple[CudaArray, ...] = eager.operate(_digits, flat, *shape[1:])
    return indices


def nonzero(condition: Any) -> tuple[CudaArray, ...]:
    from ..primitives import selection

    mask = eager.on_device(condition, eager.device_of([condition]))
    if not isinstance(mask, CudaArray) or mask.ndim == 0:
        raise ValueError("a condition with no dimensions has no indices")
    flat = selection.positions(mask.astype(_types.bool_, copy=False).reshape(-1))
    return (flat,) if mask.ndim == 1 else unravel(flat, mask.shape)
