"""Whether a fused function has a way to some host memory, which code that no hook sees could then change."""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..._arrays.host_memory import overlap
from ..._core import CudaArray
from ..primitives.captures import facts_of, is_library

_MOST_OBJECTS = 2000


class Reach:
    """The search runs at the first question. A host argument is no way to itself, since the function gets a copy."""

    def __init__(self, roots: list[Any]) -> None:
        self._roots = roots

    def leads_to(self, memory: Iterable[Any]) -> bool:
        """To one of these lists, or to the memory of one of these arrays."""
        if self._found is None:
            return True
        arrays = [each for each in self._found.values() if isinstance(each, np.ndarray)]
        return any(
            any(overlap(each, part) for each in arrays) if hasattr(part, "ndim") else id(part) in self._found
            for part in memory
        )

    def add(self, values: Iterable[Any]) -> None:
        if self._found is not None:
            self._found.update((id(value), value) for value in values)

    @functools.cached_property
    def _found(self) -> dict[int, Any] | None:
        """None if it could be anything."""
        found: dict[int, Any] = {}
        waiting = [root for root in self._roots if not _is_copied(root)]
        while waiting:
            value = waiting.pop()
            if id(value) in found or type(value) is CudaArray:
                continue
            is_tensor = hasattr(type(value), "__dlpack__") and not is_library(value)
            if is_tensor or len(found) > _MOST_OBJECTS:
                return None
            found[id(value)] = value
            waiting += [each for each in _held_by(value) if not isinstance(each, int | float | str | np.number)]
        return found


def _is_copied(argument: Any) -> bool:
    if isinstance(argument, list) and argument:
        return not (isinstance(argument[0], str | CudaArray) or callable(argument[0]))
    return isinstance(argument, np.ndarray)


def _held_by(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        names = () if is_library(value) else facts_of(value.__code__).global_names
        scope = value.__globals__
        named = scope.values() if "globals" in names else map(scope.get, names)
        return [*named, value.__closure__, value.__defaults__, value.__kwdefaults__]
    if isinstance(value, type | ModuleType) and is_library(value):
        return []
    if not gc.is_tracked(value) or isinstance(value, memoryview):
        with contextlib.suppress(TypeError, ValueError):
            return [] if isinstance(value, np.ndarray) else [np.asarray(memoryview(value))]
    return gc.get_referents(value)
