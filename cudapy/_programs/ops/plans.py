"""Divides a graph among kernels. Only reductions and results are stored; all else is computed where it is used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ... import _core
from ..._runtime.differentiation import has_rule
from .graph import Kind, Node, Shape, cached, in_order
from .reductions import write_reductions
from .writing import Host, Stored, is_in_fortran_order, write_elementwise


def _write_all_reductions(host: Host, roots: Sequence[Node]) -> None:
    """Those over the same shape and axes share their kernels, unless one needs another."""
    depths: dict[Node, int] = {}
    groups: dict[tuple[int, Shape, Shape], list[Node]] = defaultdict(list)
    for node in in_order(roots, lambda _: False):
        depths[node] = max((depths[operand] for operand in node.operands), default=0)
        if node.kind is Kind.REDUCTION:
            depths[node] += 1
            groups[depths[node], node.operands[0].shape, node.axes].append(node)
    for key in sorted(groups):
        write_reductions(host, groups[key])


def wait(device: str) -> None:
    if not _core.is_recording():
        _core.stream_wait(_core.current_stream(device))


def _finish(host: Host, roots: Sequence[Node], result: str, waits: bool) -> Callable[..., Any]:
    if waits and any(node.checked for node in in_order(roots, lambda _: False)):
        host.add(f"{host.constant(wait)}(device)")
    return host.function(result)


@cached
def plan(roots: Node | tuple[Node, ...], device: str, waits: bool, keeps_order: bool = False) -> Callable[..., Any]:
    """A function from the slots' values to a new array for each root, or None for a statement.

    As in NumPy, a result with no dimensions is a scalar. If `waits`, a plan that can fault waits for its
    kernels, so that it raises the fault itself. Results are in C order, unless `keeps_order` lets them follow Fortran
    operands.
    """
    host = Host(device)
    nodes = roots if isinstance(roots, tuple) else (roots,)
    _write_all_reductions(host, nodes)
    results: list[Stored | None] = [None] * len(nodes)
    places: dict[Shape, list[int]] = defaultdict(list)
    for place, node in enumerate(nodes):
        if node in host.stored and node not in nodes[:place]:
            results[place] = host.stored[node]
        else:
            places[node.shape].append(place)
    for shape in places:
        group = [nodes[place] for place in places[shape]]
        is_fortran = keeps_order and all(map(_keeps_fortran_order, group))
        allocate = host.allocate_in_fortran_order if is_fortran else host.allocate
        targets = [allocate(node.type, shape) for node in group if node.kind is not Kind.STATEMENT]
        write_elementwise(host, group, targets, shape)
        for place, target in zip(places[shape], targets, strict=False):
            results[place] = target
    for node, result in zip(nodes, results, strict=True):
        if result and node.weak and node.kind is Kind.FORMULA:
            host.add(f"{result.name} = {host.constant(_core.as_python_float)}({result.name})")
        if result and not result.shape:
            host.add(f"{result.name}._is_scalar = True")
    names = [result.name if result else "None" for result in results]
    run = _finish(host, nodes, f"({', '.join(names)},)" if isinstance(roots, tuple) else names[0], waits)
    return has_rule("plan", roots, device, None)(run) if host.stored else run


def _keeps_fortran_order(root: Node) -> bool:
    """As in NumPy: it is elementwise, and all of its arrays that have an order are in Fortran's."""
    nodes = in_order([root], lambda _: False)
    if any(node.kind in (Kind.REDUCTION, Kind.POSITION, Kind.STATEMENT) for node in nodes):
        return False
    arrays = [node for node in nodes if node.kind is Kind.ARRAY]
    ordered = [a for a in arrays if sum(n > 1 and step != 0 for n, step in zip(a.shape, a.steps, strict=True)) > 1]
    return bool(ordered) and all(is_in_fortran_order(node.shape, node.steps) for node in ordered)


def plan_into(root: Node, target: Node, device: str) -> Callable[..., Any]:
    """The same for a root that is stored in the array of a leaf, which the function returns."""
    host = Host(device)
    _write_all_reductions(host, [root])
    array = host.array_of(target)
    assert array is not None
    write_elementwise(host, [root], [array], target.shape)
    run = _finish(host, [root], array.name, waits=True)
    return has_rule("plan", root, device, target)(run) if host.stored else run
