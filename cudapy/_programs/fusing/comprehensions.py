"""Runs a comprehension with one thread for each item of its result.

Its clauses, in turn, build the set of places where the item is computed. That is a box until a clause has a condition,
or a length that differs from place to place. From then on it is a list of places, with an array for each index.
"""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays import creation
from ..._core import CudaArray
from ..._errors import CompileError, error_at
from ..._types.dtypes import HostArray
from ..generated import GENERATED_FILE, kernel_from
from ..operators import arange
from ..ops import graph, scans
from ..ops.graph import Node
from . import effects, sequences
from .operands import Operands
from .refusals import users_position
from .sites import Site
from .tracing import Trace, Traced

_text_of = functools.lru_cache(maxsize=4096)(ast.unparse)

_RANK = """
def rank(ascending, shift, counts):
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] <= idx + shift:
            low = middle + 1
        else:
            high = middle
    counts[idx] = low
"""


def _ranks(ascending: CudaArray, values: range) -> CudaArray:
    """For each value, how many elements are at most that."""
    counts = creation.empty(len(values), np.int64)
    kernel_from(_RANK)(len(values))(ascending, values.start, counts)
    return counts


class _Places:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.shape: graph.Shape = ()
        self._listed: list[CudaArray] | None = None  # The row of each place, then the index of each clause.
        self._rows = 1  # The lists that the current level is making.

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def indices(self) -> list[Node]:
        if self._listed is None:
            return [graph.position(self.shape, axis) for axis in range(len(self.shape))]
        return [self._trace.node(index) for index in self._listed[1:]]

    def values(self, node: Node) -> CudaArray:
        return self._trace.defer(node)._computed().reshape(-1)

    def _as_list(self) -> list[CudaArray]:
        if self._listed is not None:
            return self._listed
        rows = arange(self.count) // max(self.count // max(self._rows, 1), 1)
        return [rows, *map(self.values, self.indices())]

    def _set(self, listed: list[CudaArray]) -> None:
        self._listed, self.shape = listed, listed[0].shape

    def keep(self, condition: Node) -> None:
        mask = self.values(graph.convert(condition, _types.bool_))
        self._set([scans.compress(each, mask) for each in self._as_list()])

    def repeat(self, length: int) -> None:
        if self._listed is None:
            self.shape += (length,)
        else:
            self._expand(creation.full(self.count, length))

    def repeat_each(self, lengths: Node) -> None:
        each = self.values(graph.convert(lengths, _types.int64))
        shortest, longest = (int(each.min()), int(each.max())) if self.count else (0, 0)
        self.repeat(longest) if shortest == longest else self._expand(each)

    def _expand(self, lengths: CudaArray) -> None:
        ends = lengths.cumsum()
        total = int(ends[-1]) if self.count else 0
        owners = _ranks(ends, range(total))
        self._set([*(each[owners] for each in self._as_list()), arange(total) - (ends - lengths)[owners]])

    def end_level(self) -> HostArray | int:
        """The offsets of the lists that the level made, or their one length. Each item is a list of the next level."""
        rows, self._rows = self._rows, self.count
        if self._listed is None:
            return self.count // rows if rows else self.shape[-1]
        offsets = _ranks(self._listed[0], range(-1, rows)).toHost()
        self._listed[0] = arange(self.count)
        lengths = np.diff(offsets)
        return offsets if np.any(lengths != lengths[:1]) else self.count // max(rows, 1)


class _Run:
    """One evaluation of a site."""

    def __init__(self, trace: Trace, site: Site, variables: Sequence[Any], may_change_arrays: bool) -> None:
        self._may_change_arrays = may_change_arrays
        self._site, self._places, self._operands = site, _Places(trace), Operands(trace)
        self._steps: list[str] = []  # The assignments of the clauses so far.
        for name, value in zip(site.variables, variables, strict=True):
            self._operands.whole(value, name)

    def evaluate(self, result: str, at: ast.expr) -> Any:
        site, indices = self._site, self._places.indices()
        names = [*self._operands.names, *(f"_i{k}" for k in range(len(indices)))]
        function = site.function(names, self._steps, result, at)
        try:
            return self._operands.call(
                function, ", ".join(names), self._places.shape, indices, may_change_arrays=self._may_change_arrays
            )
        except CompileError as error:
            is_ours = (
                error.filename == site.filename and error.lineno == at.lineno - 1 and "def comprehension(" in str(error)
            )
            if not is_ours and error.filename != GENERATED_FILE:
                error.args = (site.in_users_terms(str(error), at),)
                raise
            cause = str(error).partition("error: ")[2].partition("\n")[0]
            fix = "each item must be a number, a tuple of numbers or a comprehension, and must suit the `for` clauses"
            raise error_at(site.filename, site.line, site.column, cause, fix) from None

    def add_clause(self, clause: ast.comprehension, source: Callable[[], Any] | None) -> None:
        index = f"_i{len(self._places.indices())}"
        if source is None:
            length, item = self._site.walk(clause.iter, index)
            self._places.repeat_each(self.evaluate(length, clause.iter))
        else:
            is_evaluated_once = clause is self._site.levels[0][0] or isinstance(clause.iter, ast.Name)
            sequence = source() if is_evaluated_once else self._hoisted(clause.iter, source)
            if not sequences.can_be_array(sequence):
                cause = f"a comprehension over arrays cannot also run over this `{type(sequence).__name__}`"
                raise error_at(
                    self._site.filename, clause.iter.lineno, clause.iter.col_offset + 1, cause, "use an array"
                )
            stays_a_line = len(self._site.sources) == 1 and (self._site.is_summed or not clause.ifs)
            item = self._operands.item(sequence, index, len(sequence) if stays_a_line else None)
            self._places.repeat(len(sequence))
        self._steps.append(f"{_text_of(clause.target)} = {item}")

    def _hoisted(self, node: ast.expr, source: Callable[[], Any]) -> Any:
        """What an inner clause runs over. One evaluation serves all the outer items, so it must have no effect."""
        trace = self._operands.trace
        outer, trace.hoisted = trace.hoisted, users_position()
        try:
            if effects.reaches_a_stream(source):
                trace.before_effect()
            return sequences.taken(source()) if isinstance(node, ast.Call | ast.GeneratorExp) else source()
        finally:
            trace.hoisted = outer

    def run(self, sources: Sequence[Callable[[], Any] | None]) -> Traced:
        site, places, trace = self._site, self._places, self._operands.trace
        remaining, levels, result = iter(sources), [], "..."
        for level in site.levels:
            for clause in level:
                self.add_clause(clause, next(remaining))
                if site.is_summed and clause is level[-1] and clause.ifs:
                    result += f" if {' and '.join(f'({_text_of(test)})' for test in clause.ifs)} else False"
                    continue
                for condition in clause.ifs:
                    places.keep(self.evaluate("... and True or False", condition))
                    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(condition)):
                        self._steps.append(f"_ = ({_text_of(condition)})")
            levels.append(places.end_level() if len(site.levels) > 1 else places.count)
        nodes = self.evaluate(result, site.item)
        made = _arrange(as_array(trace, nodes), len(places.shape), levels)
        is_tuple = isinstance(nodes, tuple) and not isinstance(site.item, ast.List)
        items = self._operands.items_of(made._element, is_pythons=site.gives_python_numbers, is_tuple=is_tuple)
        is_small = isinstance(site.item, ast.Constant) and site.item.value in (0, 1)  # No sum of these needs a check.
        return made._as_list(made.ndim, items._replace(are_exact_ints=False) if is_small else items)


def as_array(trace: Trace, nodes: Node | tuple[Node, ...]) -> Traced:
    """Items that are tuples become rows."""
    if isinstance(nodes, tuple):
        return sequences.stacked(trace, [trace.defer(node) for node in nodes], -1)
    return trace.defer(nodes)


def _arrange(items: Traced, rank: int, levels: list[Any]) -> Traced:
    """Groups the items, whose first `rank` axes are the places, into the lists of each level."""
    levels = [*levels, *items.shape[rank:]]
    if all(isinstance(level, int) for level in levels):
        return items if items.shape == tuple(levels) else items._trace.wrap(items._computed().reshape(levels))
    offsets, rows = [], levels[0]
    for level in levels[1:]:
        offsets.append((np.arange(rows + 1) * level if isinstance(level, int) else level).tolist())
        rows = offsets[-1][-1]
    ragged = _core.empty_ragged(tuple(offsets), items._element, None)
    _core.ragged_elements(ragged)[...] = items._computed().reshape(-1)
    return Traced(items._trace, None, ragged)


def run(trace: Trace, site: Site, variables: Sequence[Any], sources: Sequence[Any], *, reads_iterator: bool) -> Traced:
    """`sources` has for each clause a function that gives what it runs over, or None if a kernel must find that."""
    # Anything else would read some values ahead of the changes that Python makes first.
    may_change_arrays = site.is_plain_list and not reads_iterator
    was_holding, trace.is_holding_nodes = trace.is_holding_nodes, True
    try:
        return _Run(trace, site, variables, may_change_arrays).run(sources)
    finally:
        trace.is_holding_nodes = was_holding
