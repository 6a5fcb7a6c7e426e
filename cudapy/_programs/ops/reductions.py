"""Reductions, as rounds that each shorten the reduced axis.

In a round, each of `lanes` threads combines every `lanes`-th element, so neighbouring threads read neighbouring memory.
The order depends only on the layout, so a result repeats to the bit. Large rounds do not cooperate, which leaves the
optimiser free to widen their loads; small ones go on to combine a block's lanes, which saves launches; and short
rows, which have too few lanes to fill a warp, each get a part of one.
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

_TINY, _ALONE = 8, 32  # One thread reduces an axis of up to this length: always, or if there is no team.
_FAN_IN = 64  # About the most elements of a lane.
_WARP, _BLOCK = 32, 256
_BLOCK_FAN_IN = 16
_ENOUGH_THREADS = 1 << 18
# The most elements of a round that cooperates. On the CPU device each of its threads is a fiber.
_FEW_ON_GPU, _FEW_ON_CPU = 1 << 21, 1 << 12

_NEUTRAL = {"sum": "0", "mean": "0", "prod": "1", "any": "False", "all": "True"}
_OF_NOTHING = _NEUTRAL | {"mean": "math.nan"}
_SYMBOLS = {"sum": "+", "mean": "+", "prod": "*", "any": "|", "all": "&", "min": "<", "max": ">"}
_WIDER = {"float32": _types.float64, "complex64": _types.complex128}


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
    """How one reduction combines partial results, which are a value and perhaps its index."""

    name: str
    element: ScalarType

    @property
    def has_index(self) -> bool:
        return self.name.startswith("arg")

    @property
    def parts(self) -> list[ScalarType]:
        is_half = kind_of(self.element) == "f" and self.element.itemsize == 2
        return [_types.float32 if is_half else self.element, *[_types.int64] * self.has_index]

    @property
    def running_parts(self) -> list[ScalarType]:
        """A lane's running sum has twice the digits, so that its length costs no accuracy."""
        return [_WIDER.get(part.name, part) for part in self.parts] if self.name in ("sum", "mean") else self.parts

    def combine(self, a: str, b: str) -> str:
        """`a` and `b` are tuples of the parts."""
        kind, symbol = kind_of(self.element), _SYMBOLS[self.name.removeprefix("arg")]
        x, y = f"{a}[0]", f"{b}[0]"
        if self.has_index:
            better, ties = ufuncs.ordered(x, symbol, y, kind), f"{x} == {y}"
            if kind in "fc":
                better, ties = f"({better}) | ({x} != {x}) & ({y} == {y})", f"({ties}) | ({x} != {x})"
            return f"({a} if ({better}) | ({ties}) & ({a}[1] < {b}[1]) else {b})"
        if self.name in ("min", "max"):
            return f"({ufuncs.extreme(x, symbol, y, kind)},)"
        return f"({cast_name(self.element)}({x} {symbol} {y}),)" if kind in "biu" else f"({x} {symbol} {y},)"


class _Pass:
    """One kernel. Its running total is a tuple with a tuple of parts for each reducer."""

    def __init__(self, host: Host, reducers: Sequence[_Reducer], roots: Sequence[Node], shape: Shape, axes: Shape):
        self.host, self.reducers = host, reducers
        self.writer = Writer(host, roots, shape)
        self.casts = [cast_name(part) for reducer in reducers for part in reducer.running_parts]
        self.has_indices = len(roots) > len(reducers)
        steps = list(self.writer.sources.values())
        distance = [sum(abs(each[axis]) for each in steps) for axis in range(len(shape))]
        if not any(reducer.has_index for reducer in reducers):
            axes = tuple(sorted(axes, key=lambda axis: -distance[axis]))
        self.kept = merge_axes(shape, [axis for axis in range(len(shape)) if axis not in axes], steps)
        self.reduced = merge_axes(shape, axes, steps)
        self.results, self.length = math.prod(self.kept.shape), math.prod(self.reduced.shape)
        self.along_rows = self.results == 1 or _span(self.reduced) < _span(self.kept)
        self.team = self._choose_team()
        self.lanes = self._choose_lanes()
        self.width = self.lanes // self.team  # Of the result.

    def _choose_team(self) -> int:
        """How many neighbouring lanes go on to combine their totals: a block, a warp or a part of one, or just 1."""
        on_cpu, elements = self.host.device == "cpu", self.results * self.length
        if not self.along_rows or self.length <= _TINY or (on_cpu and elements > _FEW_ON_CPU):
            return 1
        can_shuffle = self.length <= _WARP * _FAN_IN and all(kind_of(each.element) != "c" for each in self.reducers)
        if self.length >= _BLOCK and elements <= _FEW_ON_GPU and not (can_shuffle and self.results >= _BLOCK):
            return _BLOCK
        return min(1 << (self.length // 4).bit_length() - 1, _WARP) if can_shuffle else 1

    def _choose_lanes(self) -> int:
        if self.team > 1:
            return _BLOCK * -(-self.length // (_BLOCK * _BLOCK_FAN_IN)) if self.team == _BLOCK else self.team
        if self.length <= _ALONE:
            return 1
        fan_in = _FAN_IN if self.results * self.length >= _FAN_IN * _ENOUGH_THREADS else _ALONE
        lanes = -(-self.length // fan_in)
        if not self.along_rows:
            return lanes
        multiple = 8 if lanes <= 8 else 16 if lanes <= 16 else 32  # Whole sectors of memory.
        return -(-lanes // multiple) * multiple

    def write(self, targets: Sequence[Stored], count: int | None) -> None:
        """Stores the partial results, or the final ones of reducing `count` elements."""
        writer = self.writer
        lines, indices, threads = self._place_threads()
        lines += [*self._functions(indices), *(self._even_loop() if self.team == 1 < self.lanes else self._loop())]
        if self.team > 1:
            lines += self._across_block() if self.team == _BLOCK else self._across_warp()
        place = ", ".join([*indices, f"lane // {self.team}" if self.team > 1 else "lane"])
        steps = tuple(contiguous_steps(self.kept.shape))
        steps = (*(step * self.width for step in steps), 1) if self.along_rows else (*steps, self.results)
        for target, value in zip(targets, self._parts() if count is None else self._final(count), strict=True):
            view = writer.parameter(self.host.view(target, (*self.kept.shape, self.width), steps))
            lines.append(f"{f'if lane % {self.team} == 0: ' * (self.team > 1)}{view}[{place}] = {value}")
        writer.launch("reduce", lines, threads, _BLOCK if self.team > 1 else None)

    def _place_threads(self) -> tuple[list[str], list[str], list[int]]:
        """The lines that find `lane` and the indices of the kept axes; the names of those; and the launch."""
        writer = self.writer
        if 1 < self.team < _BLOCK:
            # The threads that round the launch up to whole blocks repeat the last row.
            row = f"min(idx // {self.team}, {writer.parameter(self.results - 1)})"
            lines, indices = writer.split(row, self.kept.shape, "i")
            return [*lines, f"lane = idx % {self.team}"], indices, [self.results * self.team]
        if self.along_rows and self.lanes > 1:
            lines, indices, threads = writer.spread(self.kept.shape, ("idy", "idz"))
            return [*lines, "lane = idx"], indices, [self.lanes, *threads]
        lines, indices, threads = writer.spread(self.kept.shape, ("idx", "idy"))
        return [*lines, f"lane = id{'xyz'[len(threads)]}"], indices, [*threads, self.lanes]

    def _functions(self, indices: list[str]) -> list[str]:
        """`item(r)` is the total of one element, and `combine(a, b)` that of two totals."""
        lines, inner = self.writer.split("r", self.reduced.shape, "r")
        steps = [a + b for a, b in zip(self.kept.steps, self.reduced.steps, strict=True)]
        body, values = self.writer.compute(Space(self.kept.shape + self.reduced.shape, steps), indices + inner)
        if not self.has_indices:
            values = [
                part for v, each in zip(values, self.reducers, strict=True) for part in (v, "r")[: len(each.parts)]
            ]
        combined = "".join(each.combine(f"a[{k}]", f"b[{k}]") + ", " for k, each in enumerate(self.reducers))
        item = [*lines, *body, f"return {self._total_of(values)}"]
        return ["def item(r):", *(f"    {line}" for line in item), "def combine(a, b):", f"    return ({combined})"]

    def _total_of(self, parts: Sequence[str]) -> str:
        rest = iter(parts)
        return "(" + "".join(f"({''.join(next(rest) + ', ' for _ in each.parts)}), " for each in self.reducers) + ")"

    def _parts(self) -> list[str]:
        return [f"total[{k}][{part}]" for k, each in enumerate(self.reducers) for part in range(len(each.parts))]

    def _final(self, count: int) -> list[str]:
        return [
            f"total[{k}][0] / {self.writer.parameter(count)}" if each.name == "mean" else f"total[{k}][-1]"
            for k, each in enumerate(self.reducers)
        ]

    def _neutral(self) -> list[str]:
        """Parts that change no result. For a reducer with no neutral value, taking an element twice does as well."""
        neutral = [_NEUTRAL.get(each.name) for each in self.reducers for _ in each.parts]
        return [value or part for value, part in zip(neutral, self._parts(), strict=True)]

    def _widened(self, parts: Sequence[str]) -> str:
        return self._total_of([f"{cast}({part})" for cast, part in zip(self.casts, parts, strict=True)])

    def _loop(self) -> list[str]:
        """For one lane alone, or those of a team."""
        length = self.writer.parameter(self.length)
        lines = ["total = item(lane)", f"total = {self._widened(self._neutral())}"]
        if self.lanes == 1:
            return [*lines, f"for r in range({length}):", "    total = combine(total, item(r))"]
        lanes = self.writer.parameter(self.lanes) if self.team == _BLOCK else self.lanes
        return [
            *lines,
            "def padded(r):",
            f"    total = item(min(r, {length} - 1))",
            f"    return total if r < {length} else {self._total_of(self._neutral())}",
            f"for k in range(0, {length}, 4 * {lanes}):",
            _add_four([f"padded(lane + k + {j} * {lanes})" for j in range(4)]),
        ]

    def _even_loop(self) -> list[str]:
        """Every lane takes the same path, so that the optimiser can run several in one thread."""
        parameter = self.writer.parameter
        rounds, left_over = divmod(self.length, self.lanes)
        lanes, fours, every = parameter(self.lanes), parameter((rounds - 1) // 4), parameter(rounds)
        lines = [
            "total = item(lane)",
            f"total = {self._widened(self._parts())}",
            f"for k in range({fours}):",
            _add_four([f"item(lane + (4 * k + {j}) * {lanes})" for j in range(1, 5)]),
            f"for k in range(4 * {fours} + 1, {every}):",
            f"    total = combine(total, item(lane + k * {lanes}))",
        ]
        if left_over:
            # The optimiser would take a comparison for a guard, and give the lanes that fail it the slow path.
            lines += [
                f"mask = (lane - {parameter(left_over)}) >> 63",
                f"more = combine(total, item(lane + ({every} * {lanes} & mask)))",
                "total = more if mask & 1 else total",
            ]
        return lines

    def _across_warp(self) -> list[str]:
        casts = ["cp.int32" if cast == "cp.bool_" else "" for cast in self.casts]
        others = [
            f"cuda.shfl_down_sync(0xFFFFFFFF, {cast}({part}), {self.team} >> level)"
            for cast, part in zip(casts, self._parts(), strict=True)
        ]
        return [
            f"for level in range(1, {self.team.bit_length()}):",
            f"    total = combine(total, {self._widened(others)})",
        ]

    def _across_block(self) -> list[str]:
        cells = [f"cells{k}" for k in range(len(self.casts))]
        other = self._total_of([f"{name}[threadIdx.x + half]" for name in cells])
        return [
            *(f"{name} = cuda.shared.array({_BLOCK}, {cast})" for name, cast in zip(cells, self.casts, strict=True)),
            f"for level in range(1, {_BLOCK.bit_length()}):",
            f"    half = {_BLOCK} >> level",
            "    if half <= threadIdx.x < 2 * half:",
            *(f"        {name}[threadIdx.x] = {part}" for name, part in zip(cells, self._parts(), strict=True)),
            "    cuda.syncthreads()",
            "    if threadIdx.x < half:",
            f"        total = combine(total, {other})",
        ]


def _add_four(items: Sequence[str]) -> str:
    return "    total = combine(total, combine(combine({}, {}), combine({}, {})))".format(*items)


def _span(space: Space) -> float:
    """How far apart in memory the neighbours along the last axis are."""
    return sum(abs(steps[-1]) for steps in space.steps) if space.shape[-1] > 1 else math.inf


def write_reductions(host: Host, nodes: Sequence[Node]) -> None:
    """Computes and stores reductions whose operands have one shape and lose the same axes."""
    roots = [node.operands[0] for node in nodes]
    shape, axes = roots[0].shape, nodes[0].axes
    reducers = [_Reducer(node.text, root.type) for node, root in zip(nodes, roots, strict=True)]
    results = [host.allocate(node.type, node.shape) for node in nodes]
    count = math.prod(shape[axis] for axis in axes)
    while 0 not in shape:
        step = _Pass(host, reducers, roots, shape, axes)
        if step.width == 1:
            step.write(results, count)
            break
        shape, axes = ((step.results, step.width), (1,)) if step.along_rows else ((step.width, step.results), (0,))
        partials = [host.allocate(part, shape) for reducer in reducers for part in reducer.parts]
        step.write(partials, None)
        roots = [Node(Kind.FORMULA, partial.type, shape) for partial in partials]
        host.stored.update(zip(roots, partials, strict=True))
    host.stored.update(zip(nodes, results, strict=True))
