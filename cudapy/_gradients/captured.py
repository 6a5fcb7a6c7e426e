"""The arrays that a user's pullback may read, which it must find as they were when it was made."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import sys
import warnings
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .. import _core
from .._core import CudaArray
from .._kernels.definition import definition_of
from .._programs.ops import eager
from .memory import Kept, keep_span, known_memory, memory_of, paused, span_of

# Their functions hold no arrays of the user's.
_LIBRARIES = {"cudapy", "cupy", "numba", "numpy", "scipy", "torch", *sys.stdlib_module_names} - {"__main__"}
# Their objects hold arrays of the user's, in attributes that the user's code does not mention.
_HOLDERS = {"collections", "scipy"}
# Methods that code calls without naming them, as in `a @ b` and `a[k]`.
_IMPLICIT = {name for name in dir(np.ndarray) if name.startswith("__") and not hasattr(object, name)}
_IMPLICIT |= {"__getattr__", "__next__"}
_NOT_DATA = (int, float, str, np.ndarray, np.generic, type, ModuleType, FunctionType, MethodType, FrameType)


def real(value: Any) -> Any:
    """The array that a fused function's stands for. Any other value is itself."""
    found: list[Any] = []
    eager.at_once(found.append, value)
    return found[0]


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def held_by(root: Any) -> list[CudaArray]:
    """The device arrays in containers and in the attributes of objects, at any depth."""
    seen: dict[int, Any] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if id(value) not in seen and not issubclass(type(value), (*_NOT_DATA, *weakref.ProxyTypes)):
            seen[id(value)] = value
            if isinstance(value, eager.Deferred):
                pending.append(real(value))
            elif not isinstance(value, CudaArray) and _package(type(value).__module__) != "cudapy":
                pending += gc.get_referents(value)
    return [value for value in seen.values() if isinstance(value, CudaArray)]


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
            elif isinstance(value, eager.Deferred):
                pending.append(real(value))
            elif isinstance(value, functools.partial):
                pending += value.func, value.args, value.keywords
            elif isinstance(value, MethodType):
                pending += value.__func__, value.__self__
            elif isinstance(value, FunctionType):
                pending.append(vars(value).get("__wrapped__"))
                if _package(value.__globals__.get("__name__")) not in _LIBRARIES:
                    names |= (own := _names_in(value.__code__))
                    pending += _used_by(value, own)
            elif (definition := definition_of(value)) is not None:
                pending.append(definition.function)
            elif not isinstance(value, CudaArray | np.ndarray | np.generic):
                if not (inspect.ismodule(value) and _package(value.__name__) in _LIBRARIES):
                    owners.append((value, set()))
                for kind in type(value).__mro__:
                    if (package := _package(kind.__module__)) not in _LIBRARIES:
                        pending += map(vars(kind).get, _IMPLICIT.intersection(vars(kind)))
                    elif package in _HOLDERS and kind.__module__ != "collections.abc":
                        pending += gc.get_referents(value)
        for owner, followed in () if pending else owners:
            pending += (_attribute(owner, name) for name in names - followed)
            followed |= names
    return [value for value in seen.values() if isinstance(value, CudaArray | np.ndarray)]


def _bases(array: Any) -> Iterator[Any]:
    """A NumPy array, and then each that it is a view of."""
    while array is not None:
        if isinstance(array, np.ndarray):
            yield array
        array = getattr(array, "base", None)


def _owner(array: Any) -> Any:
    return memory_of(array) if isinstance(array, CudaArray) else [*_bases(array)][-1]


def _writable(array: Any) -> Any:
    """A view through which its contents can be put back, if that is safe. None if nothing can change them."""
    if isinstance(array, CudaArray):
        span = span_of(array)
        return _core.read_only(span) if array._read_only and not _core.is_private(array) else span
    if array.flags.writeable:
        return array
    if not any(base.flags.writeable for base in _bases(array)):
        return None
    once: Any = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    interface = {**once.__array_interface__, "data": (once.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, base=array))


def _has_changed(array: Any, kept: Kept) -> bool:
    if isinstance(array, np.ndarray):
        return array.tobytes() != kept.span.tobytes()  # type: ignore[attr-defined, no-any-return]
    # Memory that is not private may change unseen.
    return kept.is_detached and (_core.is_private(array) or bool((array != kept.span).any()))


_COPIES: weakref.WeakValueDictionary[tuple[Any, ...], Kept] = weakref.WeakValueDictionary()


def _keep(array: Any) -> Kept:
    """Calls between which an array does not change get the same object."""
    if isinstance(array, CudaArray) and _core.is_private(array):
        return keep_span(array)
    address = array._address if isinstance(array, CudaArray) else array.ctypes.data
    key = type(array), address, array.shape, array.strides, array.dtype
    kept = _COPIES.get(key)
    if kept is None or kept.is_output or _has_changed(array, kept):
        kept = _COPIES[key] = Kept(array.copy(), None)
    return kept


class Restorer:
    """A user's pullback reads its arrays where they lie, so any that have changed get their old contents meanwhile.

    What a pullback stores in an array that is older than its call, and which the call left alone, is not undone.
    """

    def __init__(self, name: str, root: Any) -> None:
        """Before the call, which can reach all that `root` does."""
        self._name = name
        owners = map(_owner, _arrays_within(root))
        self._earlier = {id(owner): (owner, getattr(owner, "writes", 0)) for owner in owners}
        self._saved: list[tuple[Any, Kept, bool]] = []

    def save(self, root: Any) -> None:
        """After the call."""
        with paused():
            for array in _arrays_within(root):
                if (view := _writable(array)) is not None:
                    owner = known_memory(array) if isinstance(array, CudaArray) else _owner(array)
                    _, writes = self._earlier.get(id(owner), (None, None))
                    self._saved.append((view, _keep(view), writes != getattr(owner, "writes", 0)))
        self._earlier.clear()

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        changed, unchanged = [], []
        with paused():
            for array, kept, is_own in self._saved:
                if kept.is_output and not is_own:
                    continue
                if not _has_changed(array, kept):
                    unchanged.append((array, kept))
                elif isinstance(array, CudaArray) and array._read_only:
                    raise TypeError(
                        f"the pullback of `{self._name}` uses a read-only view of the host's or another library's "
                        "memory, which has changed since the call; give it a `copy()`"
                    )
                else:
                    changed.append((array, kept, is_own, array.copy()))
            for array, kept, *_ in changed:
                array[...] = kept.span
            watched = [(array, _keep(array)) for array, _, is_own, _ in changed if not is_own]
        try:
            yield
        finally:
            with paused():
                loses_stores = any(_has_changed(*each) for each in watched)
                watched.clear()
                for array, *_, new in changed:
                    array[...] = new
                for array, kept in unchanged:
                    kept.is_output |= _has_changed(array, kept)
        if loses_stores:
            warnings.warn(
                f"the pullback of `{self._name}` stored in an array that had changed since the call, so it worked on "
                "the old contents, and what it stored is lost; give it an array that only pullbacks change",
                RuntimeWarning,
                stacklevel=1,
            )
