"""Calls a fused function: brings its arguments to the device, and its results back out."""

from __future__ import annotations

import functools
from collections.abc import Callable
from operator import is_
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays import foreign
from ..._arrays.conversion import asarray
from ..._core import CudaArray
from ..._runtime.changes import CURRENT
from ..ops import eager
from .builtin_calls import as_result
from .hooks import callee
from .reach import Reach
from .refusals import refuse
from .tracing import Items, Trace, Traced, map_nested


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if CURRENT.get() is not None:
        return callee(function)(*args, **kwargs)
    given: list[Any] = []
    map_nested(given.append, (*args, *kwargs.values()))
    trace = Trace(eager.device_of(given), Reach([function, *given]))
    token, device = CURRENT.set(trace), _core.choose_device(trace.device)
    arguments = _Arguments(trace)
    _core.watch_launches(1)
    try:
        try:
            result = callee(function)(*arguments.enter(args), **{k: arguments.enter(v) for k, v in kwargs.items()})
            result = map_nested(functools.partial(as_result, trace), result)
        finally:
            trace.flush()  # The results, and whatever else outlives the call.
            arguments.write_back()
        return trace.real(result)
    finally:
        _core.watch_launches(-1)
        trace.close()
        _core.choose_device(device)
        CURRENT.reset(token)


class _Arguments:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        # For each list of device arrays: it, its items at the start, the list that the function got, and those items.
        self._lists: dict[int, tuple[list[Any], list[Any], list[Any], list[Any]]] = {}

    def enter(self, value: Any) -> Any:
        trace = self._trace
        if type(value) is CudaArray or isinstance(value, eager.NUMBERS) or isinstance(value, Traced):
            return trace.wrap(value)
        if isinstance(value, tuple):
            return map_nested(self.enter, value)
        if isinstance(value, list):
            return self._enter_list(value)
        if isinstance(value, np.ndarray):
            return trace.wrap(trace.host_arguments.upload(value), is_numpys=True)
        return trace.wrap(asarray(value)) if foreign.is_on_gpu(value) else value

    def _enter_list(self, items: list[Any]) -> Any:
        if not items or isinstance(items[0], str) or callable(items[0]):
            return items
        if isinstance(items[0], CudaArray | Traced):
            if id(items) not in self._lists:
                entered = list(map(self.enter, items))
                self._lists[id(items)] = items, items[:], entered, entered[:]
            return self._lists[id(items)][2]
        traced = self._trace.wrap(self._trace.host_arguments.upload(items), is_numpys=True)
        first: Any = items
        depth, tuple_ranks = 0, set()
        while isinstance(first, list | tuple):
            if isinstance(first, tuple):
                tuple_ranks.add(traced.ndim - depth)
            first, depth = next((row for row in first if not isinstance(row, list | tuple) or row), None), depth + 1
        traced._host_list = items
        is_wide = traced._element is _types.int64 or traced._element is _types.uint64
        are_pythons = type(first) in (bool, int, float, complex)
        kind = Items(are_pythons, is_wide and isinstance(first, int), frozenset(tuple_ranks))
        return traced._as_list(traced.ndim if first is None else depth, kind)

    def write_back(self) -> None:
        """Gives the caller's lists of arrays the changes that the function made to its own."""
        for items, before, entered, entered_before in self._lists.values():
            if not _same_items(items, before):
                refuse(
                    "a list of arrays that is an argument of the fused function was changed by another name",
                    "change it through the parameter",
                )
            if not _same_items(entered, entered_before):
                originals = dict(zip(map(id, entered_before), before, strict=True))
                items[:] = [
                    originals[id(item)] if id(item) in originals else self._trace.real(item) for item in entered
                ]


def _same_items(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
