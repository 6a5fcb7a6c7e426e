"""Reductions, as plain loops that the optimiser may regroup and share among real threads.

A thread reduces a piece of at most `_PIECE` elements, and another round the pieces. So no loop is very long, even where
the optimiser is off or cannot share it, and the CPU device uses all its cores.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_tuple

from ... import _types
from ..._arrays.host_memory import contiguous_steps
from ..._types import ScalarType
from . import graph, ufuncs
from .graph import Kind, Node, Shape, cached, cast_name, kind_of
from .writing import Host, Space, Stored, Writer, merge_axes

_PIECE = 1 << 14
_WARP = 32
_GROUP = 4  # The elements that are added in float32, before their sum goes to a float64.
_LONGEST_GROUPED = 24  # In lines. Beside more arithmetic than this, a float64 sum costs little.

_NEUTRAL = {"sum": "0", "mean": "0", "prod": "1", "any": "False", "all": "True"}
_OF_NOTHING = _NEUTRAL | {"mean": "math.nan"}
_SYMBOLS = {"sum": "+", "mean": "+", "prod": "*", "any": "|", "all": "&", "min": "<", "max": ">"}


def sum_type(element: ScalarType) -> ScalarType:
    return {"b": _types.int64, "i": _types.int64, "u": _types.uint64}.get(kind_of(element), element)


def _types_of(name: str, element: ScalarType, dtype: ScalarType | None) -> tuple[ScalarType, ScalarType]:
    """What the elements are converted to, and the type of the result."""
    if name in ("any", "all"):
        return _types.bool_, _types.bool_
    if name in ("sum", "prod"):
        element = dtype or sum_type(element)
    elif name == "mean":
        element = dtype or (element if kind_of(element) in "fc" else _types.float64)
    return element, _types.int64 if name.startswith("arg") else element


@cached
def reduction(name: str, axis: Any, dtype: ScalarType | None, keepdims: bool, x: Node) -> Node:
    rank = len(x.shape)
    if axis is None or (rank == 0 and axis in (0, -1) and name != "mean"):
        axes = tuple(range(rank))
    else:
        axes = tuple(sorted(normalize_axis_tuple(operator.index(axis) if name.startswith("arg") else axis, rank)))
    shape = tuple(1 if k in axes else n for k, n in enumerate(x.shape) if keepdims or k not in axes)
    element, result = _types_of(name, graph.require_numbers(x), dtype)
    if all(x.shape[k] for k in axes):
        return Node(Kind.REDUCTION, result, shape, (graph.convert(x, element),), name, axes=axes)
    if name not in _OF_NOTHING:
        raise ValueError(f"cannot take the `{name}` of nothing: the array is empty along a reduced axis")
    return graph.formula(_OF_NOTHING[name], result, shape=shape)


class _Reducer(NamedTuple):
    """One reduction. Its running total is a value, and perhaps the index of that."""

    name: str
    element: ScalarType

    @property
    def has_index(self) -> bool:
        return self.name.startswith("arg")

    @property
    def parts(self) -> list[ScalarType]:
        """A running sum has 64-bit floats, so that its length costs no accuracy."""
        kind, running = kind_of(self.element), self.element
        if self.name in ("sum", "mean") and kind in "fc":
            running = _types.float64 if kind == "f" else _types.complex128
        elif self.name in ("sum", "mean", "prod") and kind in "iu":
            running = sum_type(self.element)
        elif kind == "f" and self.element.itemsize == 2:
            running = _types.float32
        return [running, *[_types.int64] * self.has_index]

    @property
    def widens(self) -> bool:
        return self.name in ("sum", "mean") and kind_of(self.element) in "fc" and self.parts[0] != self.element

    def start(self, total: str, first: str) -> str:
        """`first` is the total of one element. Taking that twice does no harm where there is no neutral value."""
        if self.name in _NEUTRAL:
            return f"{total} = {cast_name(self.parts[0])}({_NEUTRAL[self.name]})"
        return f"{total} = {cast_name(self.parts[0])}({first}[0])" + f"; {total}_at = {first}[1]" * self.has_index

    def add(self, total: str, items: Sequence[str]) -> list[str]:
        kind, symbol = kind_of(self.element), _SYMBOLS[self.name.removeprefix("arg")]
        cast, values = cast_name(self.parts[0]), [f"{item}[0]" for item in items]
        if self.widens and len(values) == _GROUP:
            values = ["({} + {}) + ({} + {})".format(*values)]
        values = [f"{cast}({value})" for value in values]
        if self.name in _NEUTRAL:
            return [f"{total} = {cast}({total} {symbol} {value})" for value in values]
        if not self.has_index:
            return [f"{total} = {ufuncs.extreme(total, symbol, value, kind)}" for value in values]
        lines = []
        for item, value in zip(items, values, strict=True):
            is_nan = f" | ({value} != {value})" * (kind in "fc")
            is_better = f"(({ufuncs.ordered(value, symbol, total, kind)}){is_nan}) & ({total} == {total})"
            lines.append(f"if {is_better}: {total}, {total}_at = {value}, {item}[1]")
        return lines

    def final(self, total: str, count: str) -> str:
        if self.name == "mean":
            return f"{total} / {count}"
        if self.has_index:
            return f"{total}_at"
        return f"{cast_name(self.element)}({total})" if kind_of(self.element) in "iu" else total


class _Round:
    """One kernel, which leaves the totals of each piece, or the results if there is only one."""

    def __init__(self, host: Host, reducers: Sequence[_Reducer], roots: Sequence[Node], shape: Shape, axes: Shape):
        self.host, self.reducers = host, reducers
        self.writer = Writer(host, roots, shape)
        self.has_indices = len(roots) > len(reducers)
        steps = list(self.writer.sources.values())
        distance = [sum(abs(each[axis]) for each in steps) for axis in range(len(shape))]
        if not any(reducer.has_index for reducer in reducers):
            axes = tuple(sorted(axes, key=lambda axis: -distance[axis]))
        self.kept = merge_axes(shape, [axis for axis in range(len(shape)) if axis not in axes], steps)
        self.reduced = merge_axes(shape, axes, steps)
        self.results, self.length = math.prod(self.kept.shape), math.prod(self.reduced.shape)
        self.pieces = -(-self.length // _PIECE)
        # A few results that lie side by side cannot fill a warp's loads, unless neighbouring pieces do too.
        is_innermost = all(0 < abs(each[-1]) < _WARP for each in (*self.kept.steps, *self.reduced.steps))
        has_indices = any(reducer.has_index for reducer in reducers)
        self.interleaves = self.pieces > 1 and 1 < self.results < _WARP and is_innermost and not has_indices

    def write(self, targets: Sequence[Stored], count: int) -> None:
        writer = self.writer
        # For one result the pieces run along idx, or the optimiser would take their elements for neighbours.
        lines, indices, threads = (
            writer.spread(self.kept.shape, ("idx", "idy")) if self.results > 1 else ([], ["0"], [])
        )
        piece = f"id{'xyz'[len(threads)]}"
        item = self._item(indices)
        is_grouped = all(each.widens for each in self.reducers) and len(item) <= _LONGEST_GROUPED
        lines += ["def item(r):", *_indented(item), *self._loop(piece, _GROUP if is_grouped else 1)]
        values = [f"total{k}{part}" for k, each in enumerate(self.reducers) for part in ("", "_at")[: len(each.parts)]]
        if self.pieces == 1:
            values = [each.final(f"total{k}", writer.parameter(count)) for k, each in enumerate(self.reducers)]
        layout = (self.pieces, *self.kept.shape)
        for target, value in zip(targets, values, strict=True):
            view = writer.parameter(self.host.view(target, layout, tuple(contiguous_steps(layout))))
            lines.append(f"{view}[{piece}, {', '.join(indices)}] = {value}")
        writer.launch("reduce", lines, [*threads, self.pieces], regroup=True)

    def _item(self, indices: list[str]) -> list[str]:
        """Gives the parts of each reducer's total, for the element `r` alone."""
        lines, inner = self.writer.split("r", self.reduced.shape, "r")
        if self.results == 1:  # An axis of one would hide that the elements are contiguous.
            body, values = self.writer.compute(self.reduced, inner)
        else:
            steps = [a + b for a, b in zip(self.kept.steps, self.reduced.steps, strict=True)]
            body, values = self.writer.compute(Space(self.kept.shape + self.reduced.shape, steps), indices + inner)
        rest = iter(values)
        totals = [
            f"({next(rest)}, {next(rest) if each.has_index and self.has_indices else 'r'})," for each in self.reducers
        ]
        return [*lines, *body, f"return ({' '.join(totals)})"]

    def _add(self, places: Sequence[str]) -> list[str]:
        lines = [f"item{i} = item({place})" for i, place in enumerate(places)]
        for k, each in enumerate(self.reducers):
            lines += each.add(f"total{k}", [f"item{i}[{k}]" for i in range(len(places))])
        return lines

    def _loop(self, piece: str, group: int) -> list[str]:
        lines = ["first = item(0)"] * any(each.name not in _NEUTRAL for each in self.reducers)
        lines += [each.start(f"total{k}", f"first[{k}]") for k, each in enumerate(self.reducers)]
        return lines + (self._every_nth if self.interleaves else self._stretch)(piece, group)

    def _every_nth(self, piece: str, group: int) -> list[str]:
        count = self.length // (self.pieces * group) * group
        size, step, length = map(self.writer.parameter, (count, self.pieces, self.length))
        body = self._add([f"{piece} + (k + {i}) * {step}" for i in range(group)])
        lines = [f"for k in range(0, {size}, {group}):", *_indented(body)]
        for place in (f"{piece} + ({size} + {i}) * {step}" for i in range(group)):
            lines += [f"if {place} < {length}:", *_indented(self._add([place]))]
        return lines

    def _stretch(self, piece: str, group: int) -> list[str]:
        parameter = self.writer.parameter
        whole = self.length - self.length % group
        # Pieces of one length make loops of one length, and pieces of whole lines keep their loads aligned.
        size = parameter(whole if self.pieces == 1 else -(-whole // (_WARP * self.pieces)) * _WARP)
        end = parameter(whole)
        body = self._add([f"start + k + {i}" for i in range(group)])
        lines = ["start = 0"]
        if self.pieces > 1:
            lines = [f"start = {piece} * {size}", f"left = cp.int32(min(max({end} - start, 0), {size}))"]
            body = ["if k < left:", *_indented(body)]
        lines += [f"for k in range(0, {size}, {group}):", *_indented(body)]
        if whole != self.length:
            left = parameter(self.length - whole)
            for i in range(group - 1):
                lines += [f"if {piece} == 0 and {i} < {left}:", *_indented(self._add([f"{end} + {i}"]))]
        return lines


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def write_reductions(host: Host, nodes: Sequence[Node]) -> None:
    """Computes and stores reductions whose operands have one shape and lose the same axes."""
    roots = [node.operands[0] for node in nodes]
    shape, axes = roots[0].shape, nodes[0].axes
    reducers = [_Reducer(node.text, root.type) for node, root in zip(nodes, roots, strict=True)]
    results = [host.allocate(node.type, node.shape) for node in nodes]
    count = math.prod(shape[axis] for axis in axes)
    while 0 not in shape:
        step = _Round(host, reducers, roots, shape, axes)
        if step.pieces == 1:
            step.write(results, count)
            break
        shape, axes = (step.pieces, step.results), (0,)
        partials = [host.allocate(part, shape) for reducer in reducers for part in reducer.parts]
        step.write(partials, count)
        roots = [Node(Kind.FORMULA, partial.type, shape) for partial in partials]
        host.stored.update(zip(roots, partials, strict=True))
    host.stored.update(zip(nodes, results, strict=True))
