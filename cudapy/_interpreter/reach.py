"""What a kernel's names mean, and so which objects it can reach."""

from __future__ import annotations

import builtins
import dis
import math
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from .. import _types, cuda
from .._kernels import names
from .._kernels.definition import Definition, definition_of
from .._kernels.names import KernelOnly
from .copies import is_device_array

_THREAD_NAMES = {name: value for name, value in vars(names).items() if isinstance(value, KernelOnly)}
_UNIMPORTED = {"math": math, "xrange": range, "double": _types.float64}
_NEED_WHOLE_BLOCKS = ("blockDim", "gridDim", "shared", "syncthreads", "syncwarp", "shfl_", "activemask")


def is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package == "numpy" or package in sys.stdlib_module_names


def our_module(module: ModuleType) -> ModuleType:
    return cuda if module.__name__ == "numba.cuda" else module


def global_value(definition: Definition, name: str) -> Any:
    """In the compiler's order, where no global hides a thread's name. Raises KeyError."""
    for scope in definition.bindings or {}, _THREAD_NAMES, definition.plain_function.__globals__, _UNIMPORTED:
        if name in scope:
            return scope[name]
    return vars(builtins)[name]


def contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_holder(value: object) -> bool:
    """Whether it is an object of the user's that a kernel can only read."""
    if isinstance(value, type | KernelOnly) or is_device_array(value) or hasattr(type(value), "_struct_dtype"):
        return False
    return isinstance(value, SimpleNamespace) or not is_library(type(value).__module__)


class Reach:
    """The objects to which a kernel and its arguments lead, as far as the names in their code tell."""

    def __init__(self, roots: Iterable[object]) -> None:
        self._attribute_names: set[str] = set()
        found: dict[int, Any] = {}
        pending = list(roots)
        while fresh := {id(value): value for value in pending if id(value) not in found}:
            found |= fresh
            pending = [part for value in fresh.values() for part in self._parts(value)]
            # Of all, since a function that is met later may read more attributes of an earlier object.
            pending += [member for value in found.values() for member in self._members(value)]
        self.values = list(found.values())

    def needs_whole_blocks(self) -> bool:
        """Whether it cooperates, or reads `blockDim` or `gridDim`."""
        spelled = [value._name.split(".")[1] for value in self.values if isinstance(value, KernelOnly)]
        return any(name.startswith(_NEED_WHOLE_BLOCKS) or name.endswith("_sync") for name in spelled)

    def attributes(self, value: object) -> dict[str, Any]:
        """Those that are stored in the object itself, and that some function reads."""
        state: Any = object.__getstate__(value) if _is_holder(value) else None
        scopes = filter(None, state if isinstance(state, tuple) else [state])
        return {name: scope[name] for scope in scopes for name in self._attribute_names & scope.keys()}

    def _members(self, value: object) -> Iterator[Any]:
        owners: Iterable[object] = ()
        if isinstance(value, ModuleType):
            owners = () if is_library(value.__name__) else [our_module(value)]
        elif _is_holder(value) and definition_of(value) is None:
            owners = type(value).__mro__
            yield from self.attributes(value).values()
        for scope in map(vars, owners):
            yield from (scope[name] for name in self._attribute_names if name in scope)

    def _parts(self, value: object) -> Iterator[Any]:
        if isinstance(value, int | float):
            return
        definition = definition_of(value)
        if definition is None:
            yield from value if isinstance(value, list | tuple) else ()
        elif not is_library((function := definition.plain_function).__module__):
            yield from (function.__defaults__, *(function.__kwdefaults__ or {}).values())
            if isinstance(definition.function, MethodType):
                yield definition.function.__self__
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
                yield from ((definition.bindings or {}).get(name, captured) for captured in contents(cell))
            for step in _instructions(function.__code__):
                if step.opname == "LOAD_GLOBAL":
                    try:
                        yield global_value(definition, step.argval)
                    except KeyError:
                        continue
                elif step.opname == "IMPORT_NAME":
                    yield from (sys.modules.get(name) for name in (step.argval, step.argval.partition(".")[0]))
                elif step.opcode in dis.hasname:
                    self._attribute_names.add(step.argval)
