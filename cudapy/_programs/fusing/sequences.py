"""What a comprehension or `map` runs over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from ..._core import CudaArray
from ..ops import eager, graph, ufuncs
from .refusals import refuse
from .tracing import SHORT, Trace, Traced


class Zipped:
    """The items of `zip` or `enumerate` on arrays."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return min(map(len, self.parts))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.parts, strict=False)


class _PartlyUsed:
    def __iter__(self) -> _PartlyUsed:
        return self

    def __next__(self) -> NoReturn:
        refuse(
            "`any`, `all`, `in` or `zip` has used this iterator, and `fuse` does not learn where that stopped",
            "make it a list",
        )


class Lazy:
    """A generator expression, `map`, `filter`, `zip`, `enumerate` or `reversed` over arrays.

    As in Python, it reads its values when it is used, and serves once. It is computed whole by a user that `fuse`
    knows, and by Python's own iterator for any other.
    """

    def __init__(self, whole: Callable[[bool], Any], stepwise: Callable[[], Iterator[Any]], *, computes: bool) -> None:
        self.computes = computes  # Its items are not simply those of sequences.
        self._ways: Any = whole, stepwise
        self._steps: Any = None

    def take(self, to_the_end: bool) -> Any:
        """A sequence of all the items, or Python's iterator."""
        if self._steps is not None:
            return self._steps
        whole, self._ways, self._steps = self._ways[0], None, iter(()) if to_the_end else _PartlyUsed()
        items = whole(to_the_end)
        if isinstance(items, Iterator):
            self._steps = items
        return items

    def __iter__(self) -> Lazy:
        return self

    def __next__(self) -> Any:
        if self._steps is None:
            self._steps, self._ways = self._ways[1](), None
        return next(self._steps)

    def __contains__(self, value: Any) -> bool:
        return value in self.take(to_the_end=False)


def taken(value: Any, to_the_end: bool = True) -> Any:
    return value.take(to_the_end) if isinstance(value, Lazy) else value


def holds_numbers(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(v, eager.NUMBERS) or holds_numbers(v) for v in value)


def is_array(value: Any) -> bool:
    """Whether kernels can run over it, and it is worth their while."""
    if isinstance(value, list):
        return len(value) > SHORT and holds_numbers(value)
    is_numeric = type(value) is np.ndarray and value.dtype.kind not in "OSU"
    return is_numeric or isinstance(value, Traced | Zipped | CudaArray | range)


def can_be_array(value: Any) -> bool:
    return is_array(value) or holds_numbers(value)


def holds_arrays(value: Any, kinds: Any = Traced | CudaArray | np.ndarray) -> bool:
    if isinstance(value, Zipped):
        return any(holds_arrays(part, kinds) for part in value.parts)
    return isinstance(value, kinds)


def stacked(trace: Trace, parts: Sequence[Any], axis: int) -> Traced:
    """Arrays or numbers of one shape as one array, along a new first (0) or last (-1) axis."""
    nodes = [trace.node(part) for part in parts]
    element, shape = ufuncs.common_type(*nodes), nodes[0].shape
    values = [trace.defer(graph.convert(node, element)) for node in nodes]
    trace.compute(values)
    result = CudaArray.allocate((*shape, len(parts)) if axis else (len(parts), *shape), element)
    for k, value in enumerate(values):
        result[(..., k) if axis else (k, ...)] = value._computed()
    whole = Traced(trace, None, result)
    whole._is_numpys = True
    return whole
