"""Pickles a kernel together with all that it can see. `_kernel_format` says what each piece means.

The user's functions, classes and modules go by value, with only the attributes that some function's text names. A
struct has all its attributes, since an array of it may meet any kernel.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import dis
import enum
import functools
import hashlib
import inspect
import io
import pickle
import re
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from .. import _kernel_format as form
from .. import _source, _types
from .._core import Kernel
from .._errors import CompileError
from .._kernels.definition import Definition, Template, Wrapper, definition_of, only_forwards
from .._kernels.names import KernelOnly
from .._source.bytecode import nested_code, nodes_of
from .._source.lazy_annotations import annotations_of
from .._source.libraries import is_library_module
from .._types import dtypes
from ..cuda._jit import DeviceFunction

_PROTOCOL = 5
# A struct's method that reaches more functions than this has led into some large package, which no kernel could use.
_MAX_FUNCTIONS_OF_METHOD = 300
_HEAP_TYPE = 1 << 9
_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__")
# Special methods that a kernel never calls.
_HOST_ONLY = re.compile(
    r"__(new|del|init\w*|post_init|repr|str|format|hash|\w+attr\w*|\w+state|reduce\w*|\w*copy)__|__annotate\w*"
)

Reduced = tuple[Any, ...]


def reduce(root: Kernel | Wrapper | dtypes.DType) -> Reduced:
    try:
        return form.load, (form.VERSION, *_Pickler.dumps(root))
    except (CompileError, TypeError, pickle.PicklingError) as error:
        raise pickle.PicklingError(f"{root!r} cannot be pickled with all that it uses: {error}") from error


def digest_of(struct: type) -> str | None:
    """Equal for structs that behave alike; None for one that uses arrays. Pickles name this function."""
    if "_struct_is_copy" in vars(struct):
        return vars(struct).get("_struct_digest")
    return _DigestPickler.digest(struct)


def digest_of_enum(cls: type, words: Iterable[str]) -> str | None:
    """Equal for enums that behave alike in functions with these words. Pickles name this function."""
    try:
        return _DigestPickler.digest(cls, words)
    except (CompileError, TypeError, pickle.PicklingError):
        return None


def _or_left_out(name: str, value: Any) -> Any:
    """A struct may have methods for the host alone, which must not keep its arrays from being pickled."""
    try:
        _TrialPickler.dumps(value)
    except Exception as error:
        return form.LeftOut(name, str(error))
    return value


def _is_written_special(name: str, value: Any) -> bool:
    """Such as `__call__`, unless dataclasses or the like made it."""
    is_written = isinstance(value, FunctionType) and not _is_library(value.__globals__.get("__name__"))
    return is_written and value.__code__.co_filename != "<string>" and not _HOST_ONLY.fullmatch(name)


def _is_special(name: Any) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def _is_library(module_name: object) -> bool:
    return is_library_module(str(module_name))


def _is_library_class(cls: type) -> bool:
    return _is_library(cls.__module__) and not form.is_copy(cls)


def _has_no_state(cls: type) -> bool:
    return cls is object or cls.__module__ in ("abc", "typing")


def _is_users_class(cls: type) -> bool:
    """Written in Python, as are all its bases outside the libraries."""
    own = [base for base in cls.__mro__ if not _is_library_class(base)]
    return cls in own and all(
        base.__flags__ & _HEAP_TYPE and not isinstance(vars(base).get("__new__"), BuiltinFunctionType) for base in own
    )


def _is_importable(function: FunctionType) -> bool:
    home = function.__globals__.get("__name__")
    return _is_library(home) and getattr(sys.modules.get(str(home)), function.__qualname__, None) is function


def _names_in_annotations(text: str) -> Iterator[str]:
    """Bytecode has no trace of these."""
    with contextlib.suppress(SyntaxError):
        for node in nodes_of(text):
            if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
                yield from re.findall(r"(?<![.\w])\w+", ast.unparse(annotation))


def _used_globals(function: FunctionType, text: str) -> dict[str, Any]:
    steps = (step for code in nested_code(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}.union(_names_in_annotations(text))
    scope = function.__globals__
    return {name: scope[name] for name in sorted(names) if name in scope and name.isidentifier()}


def _cell_values(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    return values


def _reduce_type(value: Any) -> Reduced | None:
    if isinstance(value, KernelOnly) and value._name.startswith("math."):
        return form.intrinsic, (value._name,)
    if isinstance(value, KernelOnly):
        return form.public, (value._name.removeprefix("cudapy."),)
    if isinstance(value, _types.ScalarType | _types.VoidType):
        return form.public, (value.__reduce__(),)
    if value is _types.Array or value is _types.Pointer:
        return form.public, (value.__name__,)
    if isinstance(value, _types.ArrayType):
        return form.array_type, (value._element, value.ndim, value._ragged)
    if isinstance(value, np.dtype) and (struct := dtypes.struct_class(value)) is not None:
        return getattr, (struct, "dtype")
    if isinstance(value, _types.Signature):
        return form.signature, (value.return_type, value.args)
    return None


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, root: object, words: set[str]) -> None:
        super().__init__(file, _PROTOCOL)
        self.arrays: list[Any] = []
        self._root, self._words = root, words

    @classmethod
    def dumps(cls, root: object, first_words: Iterable[str] = ()) -> tuple[bytes, list[Any]]:
        # Each round may reach more functions, whose texts name more attributes.
        words = set(first_words)
        while True:
            file, known = io.BytesIO(), len(words)
            pickler = cls(file, root, words)
            pickler.dump(root)
            if len(words) == known:
                return file.getvalue(), pickler.arrays

    def persistent_id(self, obj: Any) -> object:
        """Arrays are left to the caller's pickler, so that one that is pickled beside the kernel stays the same one."""
        if not any(hasattr(type(obj), name) for name in _ARRAY_PROTOCOLS):
            return None
        self.arrays.append(obj)
        place = len(self.arrays) - 1
        return (place, obj.dtype) if isinstance(obj, np.ndarray) and obj.dtype.names else place

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type) and hasattr(obj, "_struct_dtype") and _is_users_class(obj):
            return self._reduce_struct(obj)
        return _reduce_type(obj) or self._reduce_callable(obj) or self._reduce_namespace(obj) or NotImplemented

    def _digest(self, struct: type) -> str | None:
        return digest_of(struct)

    def _identify_enum(self, cls: type) -> tuple[list[str], str | None]:
        return sorted(self._words), digest_of_enum(cls, self._words)

    def _reduce_enum(self, cls: Any) -> Reduced:
        base = next(base for base in cls.__mro__ if base.__module__ == "enum")
        mixin = next((kind for kind in (int, float, str) if issubclass(cls, kind) and not issubclass(base, kind)), None)
        members = cls.__members__
        recipe = cls.__module__, cls.__qualname__, base, mixin, {name: each.value for name, each in members.items()}
        attributes = {name: item for name, item in _class_attributes(cls).items() if name not in members}
        # A kernel reads the properties of a member, unlike those of other objects.
        properties = {name: item for name, item in attributes.items() if type(item) is property and name in self._words}
        state = self._named(attributes) | properties, {name: self._named(vars(each)) for name, each in members.items()}
        return form.shared_enum, (recipe, *self._identify_enum(cls), digest_of_enum), state, None, None, form.fill_enum

    def _reduce_struct(self, cls: Any) -> Reduced:
        fields = []
        for field in dataclasses.fields(cls):
            settings: dict[str, Any] = {"kw_only": field.kw_only}
            if field.default is not dataclasses.MISSING:
                settings["default"] = _or_left_out(field.name, field.default)
            elif field.default_factory is not dataclasses.MISSING:
                settings["default_factory"] = form.LeftOut(field.name, "its default is made by a function")
            fields.append((field.name, cls._struct_types[field.name], settings))
        options = {name: getattr(cls.__dataclass_params__, name) for name in ("eq", "order", "frozen", "unsafe_hash")}
        attributes = {
            name: _or_left_out(f"{cls.__name__}.{name}", item)
            for name, item in _class_attributes(cls).items()
            if (_is_written_special(name, item) if _is_special(name) else not name.startswith("_struct_"))
            and name not in ("dtype", *cls.dtype.names)
        }
        arguments = cls.__module__, cls.__qualname__, fields, options, self._digest(cls), digest_of
        return form.whole_struct, arguments, attributes, None, None, form.fill_struct

    def _reduce_callable(self, value: Any) -> Reduced | None:
        if isinstance(value, Kernel) and (value is self._root or value._definition is None):
            self._root = None  # Met again, it is a helper.
            functions, options, signatures = value._recipe
            return form.kernel, (value.__name__, functions, options._asdict(), signatures)
        if isinstance(value, Definition):
            return form.definition, (value.function, value.signatures, value.numba, value.bindings)
        if isinstance(value, Template | DeviceFunction):
            return form.template if isinstance(value, Template) else form.device_function, (value._definition,)
        if isinstance(value, MethodType):
            return form.method, (value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if type(value) is property:
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, FunctionType) and not only_forwards(value):
            return None if _is_importable(value) else self._reduce_function(value)
        if isinstance(value, FunctionType | functools._lru_cache_wrapper):
            return form.same, (getattr(value, "__wrapped__"),)  # noqa: B009
        defined = definition_of(value)
        return defined and (form.same, (defined,))

    def _reduce_function(self, function: FunctionType) -> Reduced:
        code = function.__code__
        _source.parse(function)  # Refuses one whose annotations would lose their meaning.
        text, first_line = _source.text_of(function)
        self._words.update(re.findall(r"\w+", text), *(inner.co_names for inner in nested_code(code)))
        names = {
            "code": code.co_name,
            "own": function.__name__,
            "qualified": function.__qualname__,
            "module": function.__module__,
            "doc": function.__doc__,
        }
        special = {name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__")}
        special["__annotations__"] = annotations_of(function)
        state = {
            "globals": _used_globals(function, text),
            "cells": _cell_values(function),
            "attributes": self._named(vars(function)) | special,
        }
        arguments = text, code.co_filename, first_line, code.co_freevars, names
        return form.function, arguments, state, None, None, form.fill_function

    def _named(self, attributes: Any) -> dict[str, Any]:
        def is_wanted(name: Any, value: Any) -> bool:
            if _is_special(name):
                return _is_written_special(name, value)
            return name in self._words and not isinstance(value, functools.cached_property)

        # A kernel refuses to read a property, so it need only know that there is one.
        wanted = {name: value for name, value in attributes.items() if is_wanted(name, value)}
        return {name: property() if isinstance(value, property) else value for name, value in wanted.items()}

    def _reduce_namespace(self, value: Any) -> Reduced | None:
        made: Reduced
        if isinstance(value, ModuleType):
            if _is_library(value.__name__) and sys.modules.get(value.__name__) is value:
                return form.library, (value.__name__,)
            made, attributes = (form.module, (value.__name__,)), dict(vars(value))
        elif isinstance(value, type):
            if not _is_users_class(value):
                return None
            if issubclass(value, enum.Enum):
                return self._reduce_enum(value)
            made, attributes = _reduce_class(value)
        elif _is_users_class(type(value)) and all(map(_has_no_state, filter(_is_library_class, type(value).__mro__))):
            made, attributes = (form.instance, (type(value),)), _stored_attributes(value)
            self._words.update(value._struct_dtype.names if hasattr(type(value), "_struct_dtype") else ())
        else:
            return None
        if isinstance(lookup := _class_attributes(type(value)).get("__getattribute__"), FunctionType):
            raise pickle.PicklingError(
                f"`{lookup.__qualname__}` computes attributes, which cannot be saved; "
                "read them on the host, and let the kernel use their values"
            )
        return *made, self._named(attributes), None, None, form.fill


class _DigestPickler(_Pickler):
    @classmethod
    def digest(cls, root: type, words: Iterable[str] = ()) -> str | None:
        payload, arrays = cls.dumps(root, words)
        return None if arrays else hashlib.sha256(payload).hexdigest()

    def persistent_id(self, obj: Any) -> object:
        """Which equal strings are one object differs among processes, and would show in the pickle."""
        return form.home_of(obj).encode(errors="surrogatepass") if type(obj) is str else super().persistent_id(obj)

    def _digest(self, struct: type) -> None:
        return None

    def _identify_enum(self, cls: type) -> tuple[list[str], None]:
        return [], None


class _TrialPickler(_Pickler):
    """Finds out whether one attribute of a struct can be pickled."""

    _functions = 0

    def _identify_enum(self, cls: type) -> tuple[list[str], None]:
        return [], None

    def _reduce_struct(self, cls: Any) -> Reduced:
        return form.same, (None,)

    def _reduce_function(self, function: FunctionType) -> Reduced:
        self._functions += 1
        if self._functions > _MAX_FUNCTIONS_OF_METHOD:
            raise pickle.PicklingError(f"it uses more than {_MAX_FUNCTIONS_OF_METHOD} functions")
        return super()._reduce_function(function)


def _class_attributes(cls: type) -> dict[str, Any]:
    ancestors = [base for base in reversed(cls.__mro__) if not _is_library_class(base)]
    attributes = {name: item for base in ancestors for name, item in vars(base).items()}
    return {name: item for name, item in attributes.items() if not isinstance(item, MemberDescriptorType)}


def _stored_attributes(value: object) -> dict[str, Any]:
    members = (item for base in type(value).__mro__ for item in vars(base).items())
    slots = [name for name, member in members if isinstance(member, MemberDescriptorType) and hasattr(value, name)]
    hidden = {name for name, item in _class_attributes(type(value)).items() if inspect.isdatadescriptor(item)}
    stored = getattr(value, "__dict__", {}) | {name: getattr(value, name) for name in slots}
    return {name: item for name, item in stored.items() if name not in hidden}


def _reduce_class(cls: Any) -> tuple[Reduced, dict[str, Any]]:
    """How to make the class, and the attributes that this leaves out."""
    place = cls.__module__, cls.__qualname__
    if issubclass(cls, BaseException):
        return (form.exception_class, (*place, cls.__bases__)), {}
    attributes = _class_attributes(cls)

    def without(names: Any) -> dict[str, Any]:
        return {name: item for name, item in attributes.items() if name not in names}

    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return (form.tuple_class, (*place, cls._fields, tuple(cls._field_defaults.values()))), without(cls._fields)
    bases = tuple(base for base in cls.__mro__[1:] if base.__module__ in ("builtins", "types"))
    return (form.plain_class, (*place, bases)), attributes
