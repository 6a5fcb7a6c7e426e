"""What an interpreted kernel sees in place of each object that it names.

Nothing of the user's is changed, since another Python thread may be compiling the same function. The kernel and its
helpers run as copies, with their own code, whose globals lead here.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .. import cuda
from .._kernels import names
from .._kernels.definition import Definition, definition_of
from .._kernels.names import KernelOnly
from .copies import HostCopies, is_device_array, with_fields
from .intrinsics import Intrinsics
from .threads import Launch

_NEED_WHOLE_BLOCKS = ("blockDim", "gridDim", "shared", "syncthreads", "syncwarp", "shfl_", "activemask")


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package == "numpy" or package in sys.stdlib_module_names


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def needs_whole_blocks(kernel: Definition) -> bool:
    """Whether it or a helper cooperates, or reads `blockDim` or `gridDim`, as far as their names tell."""
    pending, seen = [kernel], {kernel.plain_function}
    while pending:
        definition = pending.pop()
        function = definition.plain_function
        used = set(_names_in(function.__code__))
        scope = function.__globals__ | (definition.bindings or {})
        values = [scope[name] for name in used if name in scope]
        values += [value for cell in function.__closure__ or () for value in _contents(cell)]
        modules = [vars(value) for value in values if isinstance(value, ModuleType) and not _is_library(value.__name__)]
        values += [module[name] for module in modules for name in used if name in module]
        spelled = [value._name.split(".")[1] for value in values if isinstance(value, KernelOnly)]
        spelled += [name for name in used if name not in scope and name in ("blockDim", "gridDim")]
        if any(name.startswith(_NEED_WHOLE_BLOCKS) or name.endswith("_sync") for name in spelled):
            return True
        for helper in filter(None, map(definition_of, values)):
            if helper.plain_function not in seen and not _is_library(helper.plain_function.__module__):
                seen.add(helper.plain_function)
                pending.append(helper)
    return False


class _Members:
    """Stands for a module, or a name such as `cuda.atomic`."""

    def __init__(self, owner: object, translate: Translation) -> None:
        self.__owner, self.__translate = owner, translate

    def __getattr__(self, name: str) -> Any:
        return self.__translate(getattr(self.__owner, name))

    def __call__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"`in_python` cannot run {self.__owner!r}")


class _Scope(dict[str, Any]):
    """A copy's builtins. Its globals are all but empty, so both its code and a debugger ask here at each use."""

    def __init__(self, definition: Definition, translate: Translation) -> None:
        super().__init__(__import__=builtins.__import__)
        function = definition.plain_function
        self._scopes = definition.bindings or {}, function.__globals__, function.__builtins__
        self._translate = translate

    def __missing__(self, name: str) -> Any:
        for scope in self._scopes:
            if name in scope:
                return self._translate(scope[name])
        if isinstance(unimported := getattr(names, name, None), KernelOnly):
            return self._translate(unimported)
        raise KeyError(name)


class Translation:
    def __init__(self, launch: Launch, intrinsics: Intrinsics, copies: HostCopies) -> None:
        self._launch, self._intrinsics, self._copies = launch, intrinsics, copies
        # By identity. Each entry holds its object, so that no other takes its place.
        self._known: dict[int, tuple[object, Any]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, KernelOnly):
            try:
                return self._intrinsics.value_of(value._name.partition(".")[2])
            except KeyError:
                return _Members(value, self)
        if id(value) not in self._known:
            self._known[id(value)] = value, self._translate(value)
        return self._known[id(value)][1]

    def _translate(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            owner = cuda if value.__name__ == "numba.cuda" else value
            return value if _is_library(value.__name__) else _Members(owner, self)
        if (definition := definition_of(value)) is not None:
            return value if _is_library(definition.plain_function.__module__) else self._copy(value, definition)
        if isinstance(value, tuple):
            items = [self(item) for item in value]
            return tuple(items) if type(value) is tuple else getattr(value, "_make", lambda _: value)(items)
        return self._copies.of(value) if is_device_array(value) else with_fields(value)

    def _copy(self, value: object, definition: Definition) -> Any:
        function = definition.plain_function
        scope = {name: function.__globals__[name] for name in ("__name__", "__file__") if name in function.__globals__}
        scope["__builtins__"] = _Scope(definition, self)
        cells = [CellType() for _ in function.__closure__ or ()]
        copy = FunctionType(function.__code__, scope, function.__name__, None, tuple(cells))
        bound = MethodType(copy, definition.function.__self__) if isinstance(definition.function, MethodType) else copy
        self._known[id(value)] = value, bound  # It may capture itself.
        copy.__defaults__ = self(function.__defaults__)
        copy.__kwdefaults__ = {name: self(default) for name, default in (function.__kwdefaults__ or {}).items()}
        for name, cell, original in zip(function.__code__.co_freevars, cells, function.__closure__ or (), strict=True):
            for captured in _contents(original):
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
