"""Finds whether a kernel or a call on the host changes anything."""

from __future__ import annotations

import enum
import random
from collections.abc import Iterator, Sequence
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._core import CudaArray, Kernel
from ..._errors import CompileError
from ..._types import ScalarType
from ..._types.dtypes import as_plain_data
from ..primitives.captures import Captures, rebuilt
from ..routines.universal import Ufunc
from .tracing import CHANGING_METHODS, Traced

_NUMBERS = (int, float, complex, np.number)
_SWITCHES = (bool, np.bool_, str, bytes, enum.Enum, type, np.dtype, ScalarType, np.ufunc, BuiltinFunctionType)
_PURE_PACKAGES = ("builtins", "math", "cmath", "itertools", "numpy", "cudapy")
_IMPURE_NAMES = frozenset("next input print open exec eval setattr delattr copyto put putmask place at".split())
_READING_METHODS = frozenset("copy count index get keys values items".split())


class _Verdict(NamedTuple):
    writes: bool
    numbers: list[Any]  # The captured ones for which that holds.
    offered: tuple[Any, ...]


_VERDICTS: dict[tuple[Any, ...], _Verdict] = {}


def writes(kernel: Kernel, arguments: tuple[Any, ...], captures: Captures, arrays: Sequence[Any]) -> bool:
    """Whether it writes the arrays, found by offering it read-only ones in a launch of no threads.

    `captures` is of the arguments, and the arrays are among them or what they capture. A branch on a captured
    constant is decided when compiling, so the verdict depends on each of those.
    """
    if not arrays:
        return False
    chosen = set(map(id, arrays))
    reached = [(_kind_of(each), id(each) in chosen) for each in (*arguments, *captures.arrays, *captures.containers)]
    values = (*arguments, *captures.constants, *(value for *_, value in captures._reads))
    key = (kernel, *captures.codes, *reached, *(each if isinstance(each, _SWITCHES) else type(each) for each in values))
    numbers = [each for each in captures.constants if isinstance(each, _NUMBERS)]
    for each in arguments:
        if isinstance(each, _NUMBERS):
            numbers.remove(each)  # An argument is no constant.
    verdict = _VERDICTS.get(key)
    if verdict is None or verdict.numbers != numbers:
        if len(_VERDICTS) >= 4096:
            _VERDICTS.clear()
        offered = rebuilt(arguments, captures, lambda array: _read_only(array) if id(array) in chosen else array)
        if verdict is not None:  # Each new copy would need a specialisation, and a kernel can run out of those.
            offered = _with_numbers_of(offered, verdict.offered)
        verdict = _VERDICTS[key] = _Verdict(_is_refused(kernel, offered), numbers, offered)
    return verdict.writes


def _with_numbers_of(new: tuple[Any, ...], old: tuple[Any, ...]) -> tuple[Any, ...]:
    """Gives an earlier copy the numbers of a later one."""
    source, target = Captures(new), Captures(old)
    if [read[2] for read in source._reads] != [read[2] for read in target._reads]:
        return new
    for (_, owner, name, before), (*_, value) in zip(target._reads, source._reads, strict=True):
        if value is not before and isinstance(value, (*_NUMBERS, tuple)):
            if isinstance(owner, CellType):
                owner.cell_contents = value
            elif not isinstance(owner, type | enum.Enum):  # Those are not copies.
                (owner if isinstance(owner, dict) else vars(owner))[name] = value
    for before, value in zip(target._seen.values(), source._seen.values(), strict=False):
        if isinstance(before, FunctionType) and isinstance(value, FunctionType) and before is not value:
            before.__defaults__, before.__kwdefaults__ = value.__defaults__, value.__kwdefaults__
    return old


def is_pure(function: Any) -> bool:
    """Whether a library's function or method is known to change nothing, and to give the same each time."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if name in _IMPURE_NAMES or name in CHANGING_METHODS:
        return False
    if isinstance(owner, list | dict):
        return name in _READING_METHODS
    if owner is None or isinstance(owner, ModuleType):
        module = str(getattr(function, "__module__", type(function).__module__))
        return module.partition(".")[0] in _PURE_PACKAGES and "random" not in module
    return isinstance(owner, Traced | CudaArray | np.ndarray | np.ufunc | Ufunc | tuple | str | type) or np.isscalar(
        owner
    )


def reaches_a_stream(function: Any) -> bool:
    """Whether it captures an iterator or a random generator, which even a pure function or a property would advance."""
    captures = Captures([function])
    return any(
        isinstance(each, Iterator | np.random.Generator | np.random.RandomState | random.Random)
        for each in (*captures.constants, *captures.owners.values())
    )


def _kind_of(value: Any) -> Any:
    return (value._element, value.ndim) if type(value) is CudaArray else type(value)


def _is_refused(kernel: Kernel, arguments: tuple[Any, ...]) -> bool:
    try:
        kernel(0)(*arguments)
    except (TypeError, CompileError):
        return True
    return False


def _read_only(array: Any) -> Any:
    """Something that a kernel can read in the same ways."""
    if isinstance(array, list):
        array = CudaArray(array)
    if type(array) is CudaArray:
        ones = (1,) * array.ndim
        return _core.wrap(array._address, array._element, ones, ones, True, array.device, array)
    if isinstance(array, np.void) or hasattr(array, "_struct_dtype"):
        return _read_only(np.array(as_plain_data(array), array.dtype))[()]
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array
