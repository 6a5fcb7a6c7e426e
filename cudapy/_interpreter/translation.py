"""What an interpreted kernel sees in place of each object that it names.

Nothing of the user's is changed, since another Python thread may be compiling the same function. The kernel and its
helpers run as copies, with their own code, whose globals lead here.
"""

from __future__ import annotations

import builtins
import copy
import math
import operator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, Self

import numpy as np

from .._kernels.definition import Definition, definition_of
from .._kernels.names import KernelOnly
from .copies import HostCopies, Rows, is_device_array
from .intrinsics import MATH, Intrinsics, refusal
from .reach import Reach, contents, global_value, is_library, our_module
from .records import with_fields
from .threads import Launch


class _Members:
    """Stands for a module, or a name such as `cuda.atomic`."""

    def __init__(self, owner: object, translate: Translation) -> None:
        self.__owner, self.__translate = owner, translate

    def __getattr__(self, name: str) -> Any:
        return self.__translate(getattr(self.__owner, name))

    def __call__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(refusal(getattr(self.__owner, "_name", repr(self.__owner))))


class _Scope(dict[str, Any]):
    """A copy's builtins. Its globals are all but empty, so both its code and a debugger ask here at each use."""

    def __init__(self, definition: Definition, translate: Translation) -> None:
        def translated_import(name: str, scope: object, *rest: Any) -> Any:
            return translate(builtins.__import__(name, definition.plain_function.__globals__, *rest))

        super().__init__(__import__=translated_import)
        self._definition, self._translate = definition, translate

    def __missing__(self, name: str) -> Any:
        return self._translate(global_value(self._definition, name))


class Translation:
    """On leaving, the lists whose rows were replaced are updated."""

    def __init__(self, launch: Launch, intrinsics: Intrinsics, copies: HostCopies, reach: Reach) -> None:
        self._launch, self._intrinsics, self._copies, self._reach = launch, intrinsics, copies, reach
        self._lists: list[tuple[list[Any], Rows, list[Any]]] = []
        # By identity. Each entry holds its object, so that no other takes its place.
        self._known: dict[int, tuple[object, Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        originals = {id(translated): original for original, translated in self._known.values()}
        for original, rows, before in self._lists:
            if list(map(id, rows)) != list(map(id, before)):
                original[:] = [originals.get(id(row), row) for row in rows]

    def __call__(self, value: Any) -> Any:
        if isinstance(value, KernelOnly):
            module, _, name = value._name.partition(".")
            try:
                return vars(MATH)[name] if module == "math" else self._intrinsics.value_of(name)
            except KeyError:
                return _Members(value, self)
        if id(value) not in self._known:
            self._known[id(value)] = value, value  # It may hold itself.
            self._known[id(value)] = value, self._translate(value)
        return self._known[id(value)][1]

    def _translate(self, value: Any) -> Any:
        if value is math:
            return MATH
        if isinstance(value, ModuleType):
            return value if is_library(value.__name__) else _Members(our_module(value), self)
        if (definition := definition_of(value)) is not None:
            return value if is_library(definition.plain_function.__module__) else self._copy(value, definition)
        if isinstance(value, tuple):
            items = [self(item) for item in value]
            if all(map(operator.is_, items, value)):
                return value
            return tuple(items) if type(value) is tuple else getattr(value, "_make", lambda _: value)(items)
        if is_device_array(value):
            return self._copies.of(value)
        if type(value) is list and value:
            if isinstance(value[0], list | tuple | np.ndarray) or is_device_array(value[0]):
                rows = Rows(map(self, value))
                self._lists.append((value, rows, list(rows)))
                return rows
        return self._with_attributes(value) if self._reach.attributes(value) else with_fields(value)

    def _with_attributes(self, value: Any) -> Any:
        changed = {name: self(each) for name, each in self._reach.attributes(value).items() if self(each) is not each}
        twin = copy.copy(value) if changed else value
        if twin is not value:  # A member of an enum is its own copy.
            for name, each in changed.items():
                object.__setattr__(twin, name, each)
        return twin

    def _copy(self, value: object, definition: Definition) -> Any:
        function = definition.plain_function
        scope = {name: function.__globals__[name] for name in ("__name__", "__file__") if name in function.__globals__}
        scope["__builtins__"] = _Scope(definition, self)
        cells = [CellType() for _ in function.__closure__ or ()]
        twin = FunctionType(function.__code__, scope, function.__name__, None, tuple(cells))
        bound: Any = twin
        if isinstance(definition.function, MethodType):
            bound = MethodType(twin, self(definition.function.__self__))
        self._known[id(value)] = value, bound  # It may capture itself.
        twin.__defaults__ = self(function.__defaults__)
        twin.__kwdefaults__ = {name: self(default) for name, default in (function.__kwdefaults__ or {}).items()}
        for name, cell, original in zip(function.__code__.co_freevars, cells, function.__closure__ or (), strict=True):
            for captured in contents(original):
                self._capture(cell, (definition.bindings or {}).get(name, captured))
        return bound

    def _capture(self, cell: CellType, value: Any) -> None:
        def fill() -> None:
            cell.cell_contents = self(value)

        varies = isinstance(value, KernelOnly) and self._intrinsics.varies(value._name.partition(".")[2])
        if varies:
            self._launch.on_switch.append(fill)
        if not varies or hasattr(self._launch, "running"):
            fill()
