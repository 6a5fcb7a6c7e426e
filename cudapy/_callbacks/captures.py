"""Says what captured objects mean to the compiler. Numbers, arrays and types are told apart in C++."""

from __future__ import annotations

import builtins
import enum
import functools
import inspect
import sys
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _types, cuda
from .._gradients import stop_gradient
from .._kernels.definition import Definition, definition_of, only_forwards
from .._kernels.names import KernelOnly
from .._types import Array
from ..cuda import _cache_hints
from . import numba_objects

# The modules that the checker knows, with the names that it has for them.
_LIBRARIES = {
    "builtins": "builtins",
    "math": "math",
    "cmath": "cmath",
    "numpy": "numpy",
    "numpy.linalg": "numpy.linalg",
    "operator": "operator",
    "_operator": "operator",
}
_CUDA_MODULES = ("cudapy.cuda", "cudapy._kernels.intrinsics", "numba.cuda")
_GENERATED_METHODS = ("__eq__", "__lt__", "__le__", "__gt__", "__ge__")
_MISSING = object()
_TUPLE_METHODS = [f"__{name}__" for name in "eq ne lt le gt ge bool len iter getitem contains".split()]


class Refusal(NamedTuple):
    cause: str
    fix: str


def classify(value: object, is_argument: bool) -> tuple[str, object]:
    """The kind of thing that `value` is, and a detail that depends on the kind."""
    if isinstance(value, Refusal):
        return "refused", value
    if name := _builtin_name(value):
        return "builtin", name
    # An argument is refused even if the kernel never calls it.
    if (
        not is_argument
        and isinstance(value, MethodType | BuiltinMethodType)
        and _package_of(value.__self__) == "random"
    ):
        cause = f"`random.{value.__name__}` has one state on the host, which the threads of a kernel cannot share"
        return "refused", Refusal(
            cause, "use `cp.random.generator(seed, idx)`, which gives each thread its own generator"
        )
    if callable(value) and "numba" in sys.modules and numba_objects.overloads_of(value):
        return "object", f"`{getattr(value, '__name__', 'a function')}`, a function with Numba's overloads"
    if value is stop_gradient:
        return "refused", Refusal(
            "`cp.stop_gradient` works only outside kernels",
            "call it before the launch, and pass the kernel its result as another argument",
        )
    ours = _our_equivalent(value)
    if function := ours is value and _plain_function(value):
        return ("function" if function is value else "method"), None
    if definition := definition_of(ours):
        return "wrapper", definition
    if isinstance(value, tuple):
        if own := next(
            (name for name in _TUPLE_METHODS if _is_users_special(name, getattr(type(value), name, None))), None
        ):
            cause = f"the tuple's class `{type(value).__name__}` defines `{own}`, which a kernel would not call"
            return "refused", Refusal(cause, "make the class a `@cp.struct`, or pass `tuple(...)` of it")
        return "tuple", None
    if isinstance(value, type) and issubclass(value, BaseException):
        return "exception", next(base.__name__ for base in value.__mro__ if base.__module__ == "builtins")
    if refusal := _refusal(value, is_argument):
        return "refused", refusal
    return "member" if isinstance(value, enum.Enum) else "object", _description(value)


def special_attribute(owner: object, name: str) -> object | None:
    """What a kernel sees for `owner.name`, where that is not just what Python would give."""
    if name.startswith("("):
        return _class_facts(owner, name)
    if isinstance(owner, ModuleType):
        return _module_attribute(owner, name)
    found = inspect.getattr_static(owner, name, None)
    if hasattr(owner, "_struct_dtype") and isinstance(found, FunctionType) and found.__code__.co_filename == "<string>":
        if name in _GENERATED_METHODS:
            return Refusal(
                f"`{name}` was written by `dataclasses`, and has no source", "use the operator, or define it"
            )
    if hasattr(owner, "_struct_dtype") and type(found) is property and isinstance(found.fget, FunctionType):
        return found.fget
    is_stored = isinstance(found, MemberDescriptorType) or isinstance(owner, enum.Enum)
    if not is_stored and (inspect.isdatadescriptor(found) or isinstance(found, functools.cached_property)):
        return Refusal(
            f"`{name}` is a property, which would have to run at each launch",
            "read it on the host and pass the value as an argument, or make it a method",
        )
    return None


def _module_attribute(module: Any, name: str) -> object | None:
    if module.__name__ in _CUDA_MODULES:
        if name in ("types", "literal_unroll", *_cache_hints.__all__, *_types.__all__):
            own: object = getattr(cuda, name)
            return own
        return numba_objects.our_module(f"numba.cuda.{name}") or KernelOnly(f"cuda.{name}")
    if not module.__name__.startswith(("cudapy.cuda.", "numba.cuda.")):
        return None
    ours = numba_objects.our_module(module.__name__) or module
    try:
        found: object = getattr(ours, name)
    except AttributeError as error:
        cause, _, fix = str(error).partition("; ")
        return Refusal(cause, fix) if fix else None
    return found


def method_kind(owner: type, name: str) -> str:
    found = inspect.getattr_static(owner, name, None)
    return "static" if isinstance(found, staticmethod) else "property" if isinstance(found, property) else "plain"


def can_freeze(array: object) -> bool:
    """Whether the bytes of a host array are those that a device needs."""
    return isinstance(array, np.ndarray) and array.dtype.isnative


def visible_names(owner: object, definition: Definition | None, listed: dict[str, object] | None) -> tuple[str, ...]:
    if not isinstance(owner, FunctionType):
        return tuple(name for name in dir(owner) if not name.startswith("__"))
    bindings = definition and definition.bindings
    names = [*(bindings or ()), *(listed or ()), *owner.__code__.co_freevars, *owner.__globals__]
    return tuple(name for name in names if isinstance(name, str) and name.isidentifier())


def _builtin_name(value: object) -> str | None:
    if isinstance(value, KernelOnly):
        return value._name
    if value is Array:
        return "cudapy.Array"
    if isinstance(value, ModuleType):
        return _LIBRARIES.get(value.__name__) if sys.modules.get(value.__name__) is value else None
    if _package_of(value) == "numba":
        return numba_objects.intrinsic_name(value)
    if not callable(value) or (isinstance(value, type) and issubclass(value, np.generic)):
        return None
    name = getattr(value, "__name__", None)
    if not isinstance(name, str):
        return None
    for module_name, library in _LIBRARIES.items():
        if vars(sys.modules.get(module_name, builtins)).get(name, _MISSING) is value:
            return f"{library}.{name}"
    return None


def _package_of(value: object) -> str:
    module = value.__module__ if isinstance(value, FunctionType | type) else type(value).__module__
    return str(module).partition(".")[0]


def _our_equivalent(value: object) -> object:
    return numba_objects.our_equivalent(value) if _package_of(value) == "numba" else value


def _is_plain_named_tuple(cls: object) -> bool:
    """One that is built, indexed and compared as any tuple is."""
    if not (isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_field_defaults")):
        return False
    changed = (name for base in cls.__mro__ for name, item in vars(base).items() if _is_users_special(name, item))
    return set(changed) <= {"__repr__", "__str__", "__annotate_func__"}


def _is_users_special(name: str, item: object) -> bool:
    function = getattr(item, "__func__", item)
    home = function.__globals__.get("__name__", "") if isinstance(function, FunctionType) else "collections"
    return name.startswith("__") and home not in ("collections", "typing") and not home.startswith("namedtuple_")


def _members(cls: Any) -> tuple[object, ...] | None:
    """None if it takes other values too, as a `Flag` does."""
    return tuple(cls) if cls._missing_.__qualname__ == "Enum._missing_" else None


def _class_facts(owner: Any, name: str) -> object | None:
    """The attributes that `Host::attribute` describes."""
    if name == "(fields)" and _is_plain_named_tuple(owner):
        return owner._fields, tuple(owner._field_defaults.values())
    if name == "(bases)":
        return tuple(base for base in owner.__mro__[1:] if "_struct_dtype" in vars(base))
    if name == "(members)" and isinstance(owner, enum.EnumType):
        return _members(owner)
    return numba_objects.choose_overload(owner, name) if name.startswith("([") else None


def _plain_function(value: object) -> FunctionType | None:
    function = value.__func__ if isinstance(value, MethodType) else value
    return function if isinstance(function, FunctionType) and not only_forwards(function) else None


def _refusal(value: object, is_argument: bool) -> Refusal | None:
    kind = type(value)
    if isinstance(value, functools.partial):
        return Refusal("`functools.partial` is not supported in a kernel", "write a lambda or a function instead")
    if is_argument and kind.__module__ == "builtins" and not isinstance(value, type | ModuleType):
        return Refusal(
            f"it is {_description(value)}",
            "a kernel takes numbers, arrays, lists, tuples, functions, types and objects whose attributes are those",
        )
    return None


def _description(value: object) -> str:
    if isinstance(value, ModuleType):
        return f"the module `{value.__name__}`"
    if isinstance(value, type):
        return f"the class `{value.__name__}`"
    kind = type(value).__name__
    if kind == "builtin_function_or_method":
        return f"`{getattr(value, '__qualname__', kind)}`, a function that is not written in Python"
    return f"a {kind}" if kind in ("dict", "set", "frozenset", "range", "generator") else f"an object of class `{kind}`"
