"""The arrays that a user's pullback may read, which it must find as they were when it was made."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

import numpy as np

from .. import _core
from .._core import CudaArray
from .._kernels.definition import definition_of
from .memory import keep_span, paused, span_of

# Their functions hold no arrays of the user's.
_LIBRARIES = {"cudapy", "cupy", "numba", "numpy", "scipy", "torch", *sys.stdlib_module_names} - {"__main__"}


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def _used_by(function: FunctionType, names: set[str]) -> Iterator[Any]:
    yield from (function.__defaults__, function.__kwdefaults__)
    yield from map(function.__globals__.get, names)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents


def _attribute(owner: Any, name: str) -> Any:
    """Runs none of the owner's code."""
    found = inspect.getattr_static(owner, name, None)
    if isinstance(found, MemberDescriptorType) and not isinstance(owner, type):
        return getattr(owner, name, None)
    return found.fget if isinstance(found, property) else found


def _arrays_within(root: Any) -> list[Any]:
    """Of an object's attributes, it follows those that some function on the way mentions."""
    seen: dict[int, Any] = {}
    owners: list[tuple[Any, set[str]]] = []
    pending, names = [root], {"__call__", "__wrapped__"}
    while pending:
        value = pending.pop()
        if id(value) not in seen and not isinstance(value, int | float | str | None):
            seen[id(value)] = value
            if isinstance(value, list | tuple | dict):
                pending += value.values() if isinstance(value, dict) else value
            elif isinstance(value, functools.partial):
                pending += value.func, value.args, value.keywords
            elif isinstance(value, MethodType):
                pending += value.__func__, value.__self__
            elif isinstance(value, FunctionType):
                pending.append(vars(value).get("__wrapped__"))
                if str(value.__globals__.get("__name__")).partition(".")[0] not in _LIBRARIES:
                    names |= (own := _names_in(value.__code__))
                    pending += _used_by(value, own)
            elif (definition := definition_of(value)) is not None:
                pending.append(definition.function)
            elif not isinstance(value, CudaArray | np.ndarray | np.generic):
                if not (inspect.ismodule(value) and value.__name__.partition(".")[0] in _LIBRARIES):
                    owners.append((value, set()))
        for owner, followed in () if pending else owners:
            pending += (_attribute(owner, name) for name in names - followed)
            followed |= names
    return [value for value in seen.values() if isinstance(value, CudaArray | np.ndarray)]


class Restorer:
    """A user's pullback reads its arrays where they lie, so any that have changed get their old contents meanwhile."""

    def __init__(self, root: Any) -> None:
        arrays = _arrays_within(root)
        spans = [span_of(each) for each in arrays if type(each) is CudaArray and not each._read_only]
        self._spans = [(span, keep_span(span)) for span in spans]
        on_host = [each for each in arrays if isinstance(each, np.ndarray) and each.flags.writeable]
        self._on_host = [(array, array.copy()) for array in on_host]

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with paused():
            # Memory that is not private may change unseen, and is left alone if it has not.
            changed: list[tuple[Any, Any, Any]] = [
                (span, kept.span, span.copy())
                for span, kept in self._spans
                if kept.is_detached and (_core.is_private(span) or (span != kept.span).any())
            ]
            changed += [(array, old, array.copy()) for array, old in self._on_host if array.tobytes() != old.tobytes()]
            for array, old, _ in changed:
                array[...] = old
        try:
            yield
        finally:
            with paused():
                for array, _, new in changed:
                    array[...] = new
