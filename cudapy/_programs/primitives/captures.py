"""What a function in the kernel language can reach on the host: globals, closure variables, defaults and attributes."""

from __future__ import annotations

import contextlib
import dis
import enum
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..._core import CudaArray
from ..._kernels.definition import Definition, definition_of
from ..._source.lazy_annotations import copy_annotations
from ..._source.libraries import is_library_module
from ..._types import dtypes

_MISSING = object()
_CONSTANTS = (int, float, complex, np.number, np.bool_, str, bytes, range, type(None), np.dtype, np.ufunc)
_CONTAINERS = (list, dict, set, bytearray, memoryview, np.ndarray, np.void)
_MOST_STEPS = 5000  # A function that is not meant for kernels may lead to the whole of some package.
_STORES = frozenset({"STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR"})


class CodeFacts(NamedTuple):
    """Of a function's code, with that of the functions inside it."""

    names: tuple[str, ...]
    global_names: tuple[str, ...]
    constants: tuple[Any, ...]
    may_store: bool
    may_loop: bool


@functools.lru_cache(maxsize=4096)
def facts_of(code: CodeType) -> CodeFacts:
    inner = [facts_of(each) for each in code.co_consts if isinstance(each, CodeType)]
    steps = list(dis.get_instructions(code))
    # A name that is no identifier is a tool's, such as those that pytest puts in an `assert`.
    loaded = [step.argval for step in steps if step.opname == "LOAD_GLOBAL" and step.argval.isidentifier()]
    small_ints = [step.argval for step in steps if step.opname == "LOAD_SMALL_INT"]  # From Python 3.14 on.
    updates = any(step.opname == "BINARY_OP" and step.argrepr.endswith("=") for step in steps)
    stores = updates or any(step.opname in _STORES for step in steps) or {"atomic", "fill"} & set(code.co_names)
    return CodeFacts(
        tuple(dict.fromkeys([*code.co_names, *(name for each in inner for name in each.names)])),
        tuple(dict.fromkeys([*loaded, *(name for each in inner for name in each.global_names)])),
        (*code.co_consts, *small_ints, *(constant for each in inner for constant in each.constants)),
        bool(stores) or any(each.may_store for each in inner),
        any("BACKWARD" in step.opname for step in steps) or any(each.may_loop for each in inner),
    )


def is_library(value: Any) -> bool:
    """Whether it belongs to Python, NumPy or cudapy, and so neither changes nor leads to anything of the user's."""
    if isinstance(value, ModuleType):
        return is_library_module(value.__name__)
    if isinstance(value, FunctionType):
        return is_library_module(str(value.__globals__.get("__name__")))
    if isinstance(value, type):
        return is_library_module(value.__module__)
    return isinstance(value, BuiltinFunctionType) or type(value).__module__.startswith(("cudapy", "numpy", "numba"))


def _cell_value(cell: CellType, _: str) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _entry(names: Mapping[str, Any], name: str) -> Any:
    return names.get(name, _MISSING)


def _attribute(owner: Any, name: str) -> Any:
    """Runs no property."""
    own = getattr(owner, "__dict__", {}).get(name, _MISSING)
    if own is not _MISSING or not (isinstance(owner, type) or hasattr(type(owner), name)):
        return own
    found = inspect.getattr_static(owner, name, _MISSING)
    return getattr(owner, name, _MISSING) if inspect.ismemberdescriptor(found) else found


class Captures:
    """All that some values lead to at this moment. An attribute counts if any of the code has its name."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.arrays: list[Any] = []  # On a device.
        self.containers: list[Any] = []  # On the host, where their contents can change unseen.
        self.records: list[Any] = []  # Instances of structs, which a kernel can change.
        self.constants: list[Any] = []
        self.codes: list[CodeType] = []
        self.names: dict[str, None] = {}
        self.owners: dict[int, Any] = {}  # The objects, classes and modules whose attributes may be read.
        self._reads: list[tuple[Callable[[Any, str], Any], Any, str, Any]] = []
        self._seen: dict[int, Any] = {}
        self._may_store = False
        self._unvisited = list(values)
        self._asked: dict[int, int] = {}  # Of each owner: how many of the names.
        steps = 0
        while self._unvisited and steps < _MOST_STEPS:
            level, self._unvisited = self._unvisited, []
            for value in level:
                self._visit(value)
            steps += len(level) + sum(map(self._read_attributes, self.owners.values()))
        self.is_whole = not self._unvisited

    def _read_attributes(self, owner: Any) -> int:
        """Those that are new since the last time. Gives their number."""
        names = list(self.names)[self._asked.get(id(owner), 0) :]
        self._asked[id(owner)] = len(self.names)
        for name in names:
            self._read(_attribute, owner, name)
        return len(names)

    @property
    def may_store(self) -> bool:
        return self._may_store or not self.is_whole

    def changed_name(self) -> str | None:
        """A variable or attribute that now has another value."""
        return next((name for read, owner, name, value in self._reads if read(owner, name) is not value), None)

    def reads_variable(self, name: str) -> bool:
        return any(read[2] == name for read in self._reads)

    def _read(self, read: Callable[[Any, str], Any], owner: Any, name: str) -> None:
        value = read(owner, name)
        if value is not _MISSING:
            self._reads.append((read, owner, name, value))
            self._unvisited.append(value)

    def _visit(self, value: Any) -> None:
        if isinstance(value, _CONSTANTS):
            self.constants.append(value)
            return
        if isinstance(value, ModuleType) and is_library(value):
            return
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if type(value) is CudaArray or (
            hasattr(type(value), "_layout") and is_library(value)
        ):  # Or what stands for one.
            self.arrays.append(value)
            self._visit_element(value._element)
        elif isinstance(value, tuple) and not isinstance(value, Definition):
            for item in value:
                self._visit(item)
        elif isinstance(value, _CONTAINERS) or hasattr(type(value), "__dlpack__"):
            self.containers.append(value)
        elif isinstance(value, property):
            self._visit(value.fget)
        elif (definition := definition_of(value)) and not is_library(definition.plain_function):
            self._visit_function(definition)
        elif definition or is_library(value):
            self.constants.append(value)
        else:
            self.owners[id(value)] = value
            if (dtype := getattr(value if isinstance(value, type) else type(value), "_struct_dtype", None)) is not None:
                self._visit_element(dtype)
                self.records += [] if isinstance(value, type) else [value]

    def _visit_element(self, element: Any) -> None:
        """A struct is read whole, and has methods."""
        if isinstance(element, np.dtype) and (struct := dtypes.struct_class(element)):
            self.names.update(dict.fromkeys(element.names or ()))
            self._visit(struct)
            for name, member in vars(struct).items():  # The operators, but not what Python or `dataclass` wrote.
                if (
                    name.startswith("__")
                    and not name.startswith("__annotate")
                    and isinstance(member, FunctionType)
                    and "<" not in member.__code__.co_filename
                ):
                    self._visit(member)

    def _visit_function(self, definition: Definition) -> None:
        function = definition.plain_function
        code, facts = function.__code__, facts_of(function.__code__)
        self.codes.append(code)
        self._may_store |= facts.may_store
        self.names.update(dict.fromkeys(facts.names))
        for name in facts.global_names:
            self._read(_entry, function.__globals__, name)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._read(_cell_value, cell, name)
        given = [*(function.__kwdefaults__ or {}).values(), *(definition.bindings or {}).values()]
        self._unvisited += [*(function.__defaults__ or ()), *given]
        if isinstance(definition.function, MethodType):
            self._unvisited.append(definition.function.__self__)


def rebuilt(value: Any, captures: Captures, replace: Callable[[Any], Any]) -> Any:
    """A copy of what `captures` was made from, in which the arrays, containers and records are replaced.

    Its templates and device functions are plain functions, which the host can call.
    """
    copies: dict[int, Any] = {}

    def copy_function(original: Any, definition: Definition) -> Any:
        function, bound = definition.plain_function, definition.bindings or {}
        code, names = function.__code__, dict(function.__globals__)
        cells = tuple(CellType() for _ in code.co_freevars)
        made = copies[id(original)] = FunctionType(code, names, function.__name__, None, cells)
        if isinstance(definition.function, MethodType):
            copies[id(original)] = MethodType(made, copy(definition.function.__self__))
        made.__defaults__ = copy(function.__defaults__)
        copy_annotations(function, made)
        made.__kwdefaults__ = {name: copy(each) for name, each in (function.__kwdefaults__ or {}).items()} or None
        names.update(bound)
        names.update({name: copy(names[name]) for name in facts_of(code).global_names if name in names})
        for name, cell, old in zip(code.co_freevars, cells, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                cell.cell_contents = copy(bound[name] if name in bound else old.cell_contents)
        return copies[id(original)]

    def copy(item: Any) -> Any:
        if id(item) in copies:
            return copies[id(item)]
        if isinstance(item, tuple) and not isinstance(item, Definition):
            return getattr(type(item), "_make", tuple)(map(copy, item))
        if isinstance(item, (CudaArray, *_CONTAINERS)) or hasattr(type(item), "_struct_dtype"):
            return replace(item)
        if (definition := definition_of(item)) and not is_library(definition.plain_function):
            return copy_function(item, definition)
        if id(item) not in captures.owners or isinstance(item, type | enum.Enum):
            return item
        made = copies[id(item)] = SimpleNamespace()
        for name in captures.names:
            if _attribute(item, name) is not _MISSING and not isinstance(_attribute(item, name), property):
                vars(made)[name] = copy(getattr(item, name))
        return made

    return copy(value)
