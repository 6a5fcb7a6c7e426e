"""Indexing by masks and integer arrays, with NumPy's rules."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ... import _core, _types
from ..._arrays.conversion import asarray
from ..._arrays.host_memory import overlap
from ..._arrays.transfers import as_assigned
from ..._arrays.views import broadcast, dense
from ..._core import CudaArray
from ..._runtime.changes import before_change
from ..._types import ScalarType
from . import eager, graph, plans, scans
from .graph import Node, Shape, kind_of

_ARRAYS = (CudaArray, eager.Deferred, np.ndarray, list, tuple, range, bool, np.bool_)


def _items(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def has_arrays(key: Any) -> bool:
    return any(isinstance(item, _ARRAYS) for item in _items(key))


def _prepare(item: Any, device: str) -> Any:
    """A device array of integers or bools, or an item of a plain index."""
    if not isinstance(item, _ARRAYS):
        return item
    is_empty_list = isinstance(item, list | tuple | range) and not item
    index = eager.on_device(np.zeros(0, np.intp) if is_empty_list else item, device)
    if isinstance(index, bool | np.bool_):
        return asarray(index, device=device)
    if not isinstance(index, CudaArray):
        return index
    if not isinstance(index._element, ScalarType) or kind_of(index._element) not in "biu":
        raise IndexError(f"an array that is used as an index must hold integers or bools, not {index.dtype}")
    return dense(index)


def _is_mask(item: Any) -> bool:
    return isinstance(item, CudaArray) and item._element is _types.bool_


def _axes_taken(item: Any) -> int:
    return item.ndim if _is_mask(item) else int(item is not None and item is not Ellipsis)


def _check_mask(mask: CudaArray, extents: Shape) -> None:
    if any(have not in (0, want) for have, want in zip(mask.shape, extents, strict=True)):  # NumPy allows the 0.
        raise IndexError(f"the mask has the shape {mask.shape}, but the axes that it indexes have {extents}")


class _Selection(NamedTuple):
    """A view, and for each of its axes the node of the index. Slot 0 is for the view, and `arrays` follow it."""

    view: CudaArray
    arrays: list[CudaArray]
    indices: list[Node]
    shape: Shape
    picked_axes: list[int]  # Those of the view that `arrays` index.
    picks: Node  # Numbers the elements of the broadcast `arrays`, in C order.

    def place(self) -> str:
        return "{0}[" + ", ".join(f"{{{k + 1}}}" for k in range(len(self.indices))) + "]"


def _split(array: CudaArray, items: list[Any]) -> tuple[CudaArray, dict[int, CudaArray], int]:
    """Applies the plain items. Gives the view, the arrays that index its axes, and their place in the result."""
    rest = array.ndim - sum(map(_axes_taken, items))
    if rest < 0:
        raise IndexError(f"too many indices: the array has {array.ndim} dimensions, but {array.ndim - rest} were given")
    plain: list[Any] = []
    arrays: dict[int, CudaArray] = {}
    picking: dict[int, int] = {}  # For each array or integer in the index, the view's axis there.
    axis = view_axis = 0
    for place, item in enumerate(items):
        taken = rest if item is Ellipsis else _axes_taken(item)
        if not (item is None or item is Ellipsis or isinstance(item, slice)):
            picking[place] = view_axis
        if isinstance(item, CudaArray):
            if _is_mask(item):
                _check_mask(item, array.shape[axis : axis + taken])
            parts = scans.nonzero(item if item.ndim else item.reshape(1)) if _is_mask(item) else (item,)
            arrays.update(enumerate(parts, view_axis))
            plain += [slice(None)] * taken or [None]
            view_axis += len(parts)
        else:
            plain.append(item)
            view_axis += 0 if place in picking else taken + (item is None)
        axis += taken
    are_adjacent = max(picking) - min(picking) == len(picking) - 1
    return _core.select(array, tuple(plain)), arrays, picking[min(picking)] if are_adjacent else 0


def _select(array: CudaArray, items: list[Any]) -> _Selection:
    view, arrays, at = _split(array, items)
    try:
        picked = graph.broadcast_shapes(index.shape for index in arrays.values())
    except ValueError:
        shapes = " ".join(str(index.shape) for index in arrays.values())
        raise IndexError(f"the index arrays could not be broadcast together with shapes {shapes}") from None
    others = [axis for axis in range(view.ndim) if axis not in arrays]
    before, after = (tuple(view.shape[axis] for axis in part) for part in (others[:at], others[at:]))
    shape = before + picked + after
    nodes = {axis: graph.position(shape, k if k < at else k + len(picked)) for k, axis in enumerate(others)}
    for slot, (axis, index) in enumerate(arrays.items(), 1):
        nodes[axis] = graph.array(
            slot, index._element, index.shape + (1,) * len(after), index._steps + (0,) * len(after)
        )
    picks = graph.counter(picked + (1,) * len(after))
    indices = [nodes[axis] for axis in range(view.ndim)]
    return _Selection(view, list(arrays.values()), indices, shape, list(arrays), picks)


def _prepared(array: CudaArray, items: tuple[Any, ...]) -> list[Any]:
    device = eager.device_of([array, *items])
    return [_prepare(item, device) for item in items]


def _is_plain(items: list[Any]) -> bool:
    return not any(isinstance(item, CudaArray) for item in items)


def _picks_a_view(array: CudaArray, items: list[Any]) -> bool:
    """Whether only scalars stand among the items, and leave some axis. A graph cannot wait to read them."""
    arrays = [item for item in items if isinstance(item, CudaArray)]
    leaves_axes = array.ndim > sum(not (item is None or item is Ellipsis or isinstance(item, slice)) for item in items)
    return leaves_axes and all(item._is_scalar and not _is_mask(item) for item in arrays) and not _core.is_recording()


def _get(array: CudaArray, *key: Any) -> Any:
    items = _prepared(array, key)
    if _picks_a_view(array, items):
        items = [int(item) if isinstance(item, CudaArray) else item for item in items]
    if _is_plain(items):
        view = _core.select(array, tuple(items))
        if not view.ndim and not any(item is Ellipsis for item in items):
            return view[()]
        return view.copy() if any(isinstance(item, np.ndarray) for item in key) else view
    if len(items) == 1 and _is_mask(items[0]) and items[0].shape == dense(array).shape:
        return scans.compress(array, items[0])
    return gather(array, items, checked=True)


def gather(array: CudaArray, items: list[Any], *, checked: bool) -> CudaArray:
    """For an index with device arrays. Without checks it does not wait, and they must be in range."""
    chosen = _select(dense(array), items)
    node = graph.formula(
        chosen.place(), array._element, graph.argument(0), *chosen.indices, shape=chosen.shape, checked=checked
    )
    result: CudaArray = plans.plan(node, array.device, True)(chosen.view, *chosen.arrays)
    return result


def get_items(array: CudaArray, key: Any) -> Any:
    return eager.at_once(_get, array, *_items(key))


def _converted(value: Any, array: CudaArray) -> CudaArray:
    """As an assignment converts it, in memory of its own: the store must not change what it has yet to read."""
    if isinstance(value, CudaArray) and value.device == array.device and isinstance(array._element, ScalarType):
        return value.astype(array._element)
    shape = np.shape(value) if isinstance(array._element, ScalarType) else np.asarray(value, array.dtype).shape
    result = _core.empty(shape, array._element, array.device, None)
    result[...] = value
    return result


def _fill_where(mask: Node, value: Node, old: Node) -> Node:
    return graph.formula("{1} if {0} else {2}", old.type, mask, value, old)


def _set(array: CudaArray, value: Any, *key: Any) -> None:
    items = _prepared(array, key)
    if _is_plain(items):
        _core.select(array, tuple(items))[...] = value
        return
    if array._read_only:
        raise ValueError("the array is read-only; assign to its `copy()`")
    if not _core.is_recording() and not any(getattr(item, "ndim", 0) or _is_mask(item) for item in items):
        value = as_assigned(value, array._element)
    value = _converted(value, array)
    if len(items) == 1 and _is_mask(items[0]) and items[0].shape == array.shape and value.ndim == 0 and array._layout:
        eager.operate(_fill_where, items[0], value, array, out=array)
        return
    # An index could be a view of the array itself.
    items = [item.copy() if getattr(item, "_element", None) is array._element else item for item in items]
    chosen = _select(dense(array), items)
    value = broadcast(value, chosen.shape)
    operands = graph.argument(0), *chosen.indices, graph.leaf(len(chosen.arrays) + 1, value)
    text, values = f"{chosen.place()} = {{{len(operands) - 1}}}", [chosen.view, *chosen.arrays, value]
    may_repeat = any(isinstance(item, CudaArray) and item.ndim and not _is_mask(item) for item in items)
    if may_repeat and any(value._steps) and value.size:
        operands += (_is_last_pick(chosen, values),)
        text = f"if {{{len(operands) - 1}}}: {text}"
    plans.plan(graph.formula(text, None, *operands, checked=True), array.device, True)(*values)


def _is_last_pick(chosen: _Selection, values: list[Any]) -> Node:
    """NumPy keeps the last value for an element that is picked twice. Adds to `values` the table that tells which."""
    device, count = chosen.view.device, math.prod(chosen.picks.shape)
    extents = [chosen.view.shape[axis] for axis in chosen.picked_axes]
    operands = graph.argument(len(values)), chosen.picks, *(chosen.indices[axis] for axis in chosen.picked_axes)
    values.append(_core.empty(extents, _types.int32 if count < 2**31 else _types.int64, device, None))
    place = "".join(f"{{{k}}}, " for k in range(2, len(operands)))
    # Only the picked entries are cleared, so that a few stores into a large array stay cheap.
    for text, waits in ((f"{{0}}[{place}] = 0", True), (f"cuda.atomic.max({{0}}, ({place}), {{1}})", False)):
        plans.plan(graph.formula(text, None, *operands, checked=True), device, waits)(*values)
    return graph.formula(f"{{0}}[{place}] == {{1}}", _types.bool_, *operands)


def set_items(array: CudaArray, key: Any, value: Any) -> None:
    eager.at_once(_set, array, value, *_items(key))


def update_items(array: CudaArray, key: Any, value: Any, update: str) -> None:
    """Replaces each picked element by a formula of it, `{old}`, and a `{value}`, as often as it is picked."""
    if array._read_only:
        raise ValueError("the array is read-only; work on its `copy()`")
    before_change(array)
    items = _prepared(array, _items(key))
    if _is_plain(items):
        array, items = _core.select(array, tuple(items))[None], [_prepare([0], array.device)]
    items = [_apart(item, array) for item in items]
    chosen = _select(dense(array), items)
    value = broadcast(_apart(value, array), chosen.shape) if isinstance(value, CudaArray) else value
    operands = graph.argument(0), *chosen.indices, graph.leaf(len(chosen.arrays) + 1, value)
    text = f"{chosen.place()} = " + update.format(old=chosen.place(), value=f"{{{len(operands) - 1}}}")
    node = graph.formula(text, None, *operands, shape=chosen.shape, checked=True)
    plans.plan(node, array.device, True)(chosen.view, *chosen.arrays, value)


def _apart(value: Any, array: CudaArray) -> Any:
    return value.copy() if isinstance(value, CudaArray) and overlap(value, array) else value
