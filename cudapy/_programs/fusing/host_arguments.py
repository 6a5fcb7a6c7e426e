"""The arguments of a fused function that are on the host, and their copies on the device."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import _core
from ..._arrays.conversion import asarray
from ..._arrays.host_memory import overlap
from ..._core import CudaArray
from ..._types.dtypes import as_plain_data
from .reach import Reach
from .refusals import refuse


def _parts(argument: Any) -> Iterator[Any]:
    """It and its rows, at any depth."""
    yield argument
    if isinstance(argument, list | tuple) and argument and isinstance(argument[0], list | tuple | np.ndarray):
        for row in argument:
            yield from _parts(row)


def _contents(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_contents, value))
    if hasattr(type(value), "_struct_dtype"):
        return _contents(as_plain_data(value))
    return value.tobytes() if isinstance(value, np.ndarray | np.void) else value


def _is_part(part: Any, value: Any) -> bool:
    return part is value or (isinstance(part, np.ndarray) and isinstance(value, np.ndarray) and overlap(part, value))


class HostArguments:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        # Of those that the function can also get at by another name: what each held when it was last copied.
        self.watched: dict[int, Any] = {}
        self._copies: list[tuple[Any, CudaArray]] = []
        self._row_ids: dict[int, set[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._copies)

    def upload(self, argument: Any) -> CudaArray:
        self._copies.append((argument, asarray(argument) if isinstance(argument, list) else CudaArray(argument)))
        if self._reach.leads_to(_parts(argument)):
            self.watched[id(self._copies[-1][1])] = _contents(argument)
        return self._copies[-1][1]

    def catch_up(self, array: CudaArray, before_change: Callable[[], None]) -> None:
        """Gives the copy that an array lies in the changes that no hook has seen."""
        for argument, copy in self._copies:
            if id(copy) in self.watched and overlap(copy, array):
                if (contents := _contents(argument)) != self.watched[id(copy)]:
                    self.watched[id(copy)] = contents
                    before_change()
                    refresh(argument, copy)

    def holds(self, array: CudaArray) -> bool:
        return any(overlap(copy, array) for _, copy in self._copies)

    def sharing(self, value: Any) -> list[tuple[Any, CudaArray]]:
        """Those that a change to a list or a NumPy array would change, with their copies."""
        if isinstance(value, list):
            return [pair for pair in self._copies if id(value) in self._ids_in(pair[0])]
        return [pair for pair in self._copies if any(_is_part(part, value) for part in _parts(pair[0]))]

    def _ids_in(self, argument: Any) -> set[int]:
        if id(argument) not in self._row_ids:
            self._row_ids[id(argument)] = set(map(id, _parts(argument)))
        return self._row_ids[id(argument)]


def refresh(argument: Any, copy: CudaArray) -> None:
    """Brings a copy up to date, after the function may have changed the argument by another name."""
    now = asarray(argument) if isinstance(argument, list) else CudaArray(argument)
    is_nested = isinstance(argument, list) and copy.ndim > 1
    if is_nested and now.toList() == copy.toList():
        return
    if is_nested or (now.shape, now._element) != (copy.shape, copy._element):
        refuse(
            "this changes the length, type or rows of a list that is also an argument of the fused function",
            "change it outside the function, or pass a copy",
        )
    _core.copy(copy, now, None)
