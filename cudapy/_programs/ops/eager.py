"""Runs one operation at once, by a plan that is kept for its operands' layouts.

An operation is a ufunc, a function from nodes to a node, or a tuple of such a function and its first arguments.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays import transfers
from ..._arrays.host_memory import as_array, reach, to_storage
from ..._core import CudaArray
from ..._runtime.changes import before_change
from ..._types.dtypes import HostArray
from . import graph, plans, ufuncs
from .graph import Node

NUMBERS = (int, float, complex, np.number, np.bool_)
# What runs an operation, by the operation and the layout or class of each operand.
PLANS: dict[tuple[Any, ...], Callable[..., Any]] = {}


class Deferred:
    """Stands for an array whose operations are recorded, to be run later."""

    _layout = None

    @abc.abstractmethod
    def _record(self, operation: Any, operands: Sequence[Any], out: Any) -> Any: ...

    @abc.abstractmethod
    def _at_once(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any: ...


def at_once(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function that needs real arrays."""
    for argument in arguments:
        if isinstance(argument, Deferred):
            return argument._at_once(function, arguments)
    return function(*arguments)


def is_operand(value: Any) -> bool:
    return isinstance(value, (CudaArray, Deferred, np.ndarray, list, tuple, range, *NUMBERS))


def device_of(values: Sequence[Any]) -> str:
    devices = sorted({value.device for value in values if type(value) is CudaArray})
    if len(devices) > 1:
        raise TypeError(
            f"the arrays are on {' and '.join(devices)}; copy one to the current device with `CudaArray(a)`"
        )
    return devices[0] if devices else _core.device_name(None)


def _holds_device_arrays(items: Any) -> bool:
    if isinstance(items, list | tuple):
        return any(map(_holds_device_arrays, items))
    if isinstance(items, np.ndarray):
        as_array(items, "an operand")  # Refuses a masked one, in a list too.
    return isinstance(items, CudaArray | Deferred)


def on_host(value: Any) -> HostArray:
    """An operand that is on no device, with the type that NumPy gives it."""
    if not is_operand(value) or _holds_device_arrays(value):
        raise TypeError(
            f"an operand must be an array, a number or a list of numbers, and this `{type(value).__name__}` is not; "
            "for another library's array, use `cp.asarray`"
        )
    host = np.asarray(value)
    if host.dtype == object and not isinstance(value, np.ndarray) and all(isinstance(v, int) for v in host.flat):
        raise OverflowError("the list holds an integer that does not fit 64 bits; convert its items to floats")
    return host


def on_device(value: Any, device: str) -> Any:
    """A device array or a number."""
    if isinstance(value, (CudaArray, *NUMBERS)):
        return value
    host = on_host(value)
    element = _types.element_of_dtype(host.dtype)
    if host.ndim == 0 and isinstance(host[()], NUMBERS):
        return host[()]
    return transfers.upload(to_storage(host, element), element, device)


def build(operation: Any, nodes: Sequence[Node]) -> Any:
    if isinstance(operation, np.ufunc):
        return ufuncs.apply(operation, *nodes)
    return operation[0](*operation[1:], *nodes) if isinstance(operation, tuple) else operation(*nodes)


def fit(node: Node, element: Any, shape: graph.Shape) -> Node:
    """A result as it is stored in an existing array."""
    ufuncs.check_cast(node.type, ufuncs.number_type(element), "same_kind")
    if graph.broadcast_shapes([node.shape, shape]) != shape:
        raise ValueError(f"a result of shape {node.shape} cannot be stored in an array of shape {shape}")
    return graph.formula("{0}", element, graph.convert(node, element), shape=shape)


def _key(operation: Any, values: Sequence[Any]) -> tuple[Any, ...]:
    return operation, *[value._layout if type(value) is CudaArray else type(value) for value in values]


def operate(operation: Any, *operands: Any, out: Any = None) -> Any:
    values = operands if out is None else (*operands, out)
    if type(out) is CudaArray:
        before_change(out)
    run = PLANS.get(_key(operation if out is None else (operation, "out"), values))
    if run:
        return run(*values)
    for value in values:
        if isinstance(value, Deferred):
            return value._record(operation, operands, out)
    if out is not None and type(out) is not CudaArray:
        raise TypeError(
            f"a result on the device cannot be stored in a `{type(out).__name__}`; make that a CudaArray, or copy the "
            "result with `toHost()`"
        )
    device = device_of(values)
    values = tuple(on_device(value, device) for value in values)
    key = _key(operation if out is None else (operation, "out"), values)
    run = PLANS.get(key) or _plan(operation, values, out, device)
    # Without an array, the key would not tell the device.
    if None not in key and any(type(value) is CudaArray for value in values):
        if len(PLANS) >= graph.CACHE_SIZE:
            PLANS.clear()
        PLANS[key] = run
    return run(*values)


def _plan(operation: Any, values: Sequence[Any], out: CudaArray | None, device: str) -> Callable[..., Any]:
    nodes = [graph.leaf(slot, value) for slot, value in enumerate(values)]
    if out is None:
        return plans.plan(build(operation, nodes), device, True, keeps_order=True)
    if out._read_only:
        raise ValueError("the array is read-only; work on its `copy()`")
    *nodes, target = nodes
    root = fit(build(operation, nodes), target.type, target.shape)
    direct = plans.plan_into(root, target, device)
    hazards = [_hazard(node, target) for node in nodes if node.kind is graph.Kind.ARRAY]

    def run(*values: Any) -> Any:
        target = values[-1]
        for slot, low, high, is_alike in hazards:
            distance = values[slot]._address - target._address
            if low < distance < high and (distance or not is_alike):
                target[...] = plans.plan(root, device, True)(*values)
                return target
        return direct(*values)

    return run


def _hazard(source: Node, target: Node) -> tuple[int, int, int, bool]:
    """The source's slot; the distances from the target between which they overlap; and whether they are alike."""

    def bounds(node: Node) -> tuple[int, int]:
        low, high = reach(node.shape, node.steps)
        return low * node.type.itemsize, (high + 1) * node.type.itemsize

    (begin, end), (target_begin, target_end) = bounds(source), bounds(target)
    is_alike = (source.shape, source.steps, source.type.itemsize) == (target.shape, target.steps, target.type.itemsize)
    repeats = any(step == 0 and extent > 1 for extent, step in zip(target.shape, target.steps, strict=True))
    return source.slot, target_begin - end, target_end - begin, is_alike and not repeats
