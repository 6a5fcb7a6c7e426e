"""What Numba's own functions and intrinsics mean in a kernel. Nothing here imports Numba."""

from __future__ import annotations

import ast
import importlib
import sys
from types import FunctionType
from typing import Any

from .._kernels import intrinsics
from .._kernels.definition import Definition
from .._kernels.names import KernelOnly

_MISSING = object()
_REGISTRIES = ("numba.cuda.typing.templates", "numba.core.typing.templates")
_TARGETS = ("cuda", "gpu", "generic")  # The most specific first.
# Numba's functions in these are written against its internals.
_REPLACED_MODULES = tuple(f"numba.cuda.{name}" for name in ("random", "libdevice", "fp16", "bf16", "cg"))


def intrinsic_name(value: object) -> str | None:
    """The checker's name for it."""
    if getattr(value, "__name__", None) == "prange":
        return "builtins.range"
    theirs = sys.modules.get("numba.cuda")
    for name, ours in vars(intrinsics).items():
        if isinstance(ours, KernelOnly):
            group = getattr(theirs, name, _MISSING)
            if group is value:
                return ours._name
            for member in vars(ours):
                if not member.startswith("_") and getattr(group, member, _MISSING) is value:
                    return f"{ours._name}.{member}"
    return None


def our_equivalent(value: object) -> object:
    """Of one of Numba's functions, or else the value itself."""
    name = getattr(value, "__name__", "")
    if name == "literal_unroll":
        return intrinsics.literal_unroll
    for home in _REPLACED_MODULES:
        if vars(sys.modules.get(home, intrinsics)).get(name) is value:
            return getattr(our_module(home), name, value)
    return value


def our_module(name: str) -> object | None:
    return importlib.import_module(name.replace("numba", "cudapy", 1)) if name in _REPLACED_MODULES else None


def overloads_of(function: object) -> list[Any]:
    """The functions under `@overload(function)`, but for Numba's own, such as that of `register_jitable`."""
    found = []
    for home in filter(None, map(sys.modules.get, _REGISTRIES)):
        for known, kind in home.builtin_registry.globals:
            for template in getattr(kind, "templates", ()) if known is function else ():
                chooser, target = getattr(template, "_overload_func", None), template.metadata.get("target", "generic")
                if chooser and target in _TARGETS and not chooser.__module__.startswith("numba."):
                    found.append((_TARGETS.index(target), chooser))
    return [chooser for _, chooser in sorted(found, key=lambda pair: pair[0])]


def _numba_type(described: Any, types: Any) -> Any:
    if isinstance(described, list):
        return types.Tuple([_numba_type(item, types) for item in described])
    if described is None:
        return types.none
    name, ndim = described
    number = getattr(types, "boolean" if name == "bool" else name)
    return types.Array(number, ndim, "A") if ndim else number


def choose_overload(function: object, call: str) -> Definition | None:
    """For the types of a call, spelt as `Host::attribute` says."""
    choosers = overloads_of(function)
    if not choosers:
        return None
    types = sys.modules.get("numba.core.types") or sys.modules["numba.cuda.types"]
    positional, keywords = ast.literal_eval(call)
    arguments = [_numba_type(each, types) for each in positional]
    named = {name: _numba_type(each, types) for name, each in keywords.items()}
    for chooser in choosers:
        if isinstance(chosen := chooser(*arguments, **named), FunctionType):
            return Definition(chosen)  # It may be `function` itself, which must not be chosen for again.
    return None
