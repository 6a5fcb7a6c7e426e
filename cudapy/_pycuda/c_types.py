"""NumPy's dtypes as C spells them, and CUDA's vector types as dtypes."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

# The first name of each is the one that is written.
_SCALARS = {
    "?": ("bool",),
    "i1": ("signed char", "char", "int8_t"),
    "u1": ("unsigned char", "uint8_t"),
    "i2": ("short", "short int", "signed short", "int16_t"),
    "u2": ("unsigned short", "unsigned short int", "short unsigned int", "uint16_t"),
    "i4": ("int", "signed int", "int32_t"),
    "u4": ("unsigned", "unsigned int", "uint32_t"),
    "i8": ("long", "long int", "long long", "long long int", "int64_t"),
    "u8": ("unsigned long", "unsigned long int", "unsigned long long", "size_t", "uint64_t"),
    "f4": ("float",),
    "f8": ("double",),
    "c8": ("pycuda::complex<float>",),
    "c16": ("pycuda::complex<double>",),
}
_LANES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "longlong": "i8"}
_LANES |= {f"u{name}": f"u{code[1]}" for name, code in _LANES.items()} | {"float": "f4", "double": "f8"}

_dtypes: dict[str, np.dtype[Any]] = {}
_names: dict[np.dtype[Any], str] = {}


def get_or_register_dtype(c_names: str | Sequence[str], dtype: Any = None) -> np.dtype[Any]:
    """Gives a dtype names in C, such as that of a struct in a `preamble`. Without a dtype, it looks them up."""
    names = [c_names] if isinstance(c_names, str) else list(c_names)
    if dtype is None and names[0] not in _dtypes:
        raise ValueError(f"no dtype is known for the C type `{names[0]}`; give it one with `register_dtype`")
    found: np.dtype[Any] = _dtypes[names[0]] if dtype is None else np.dtype(dtype)
    for name in names:
        if _dtypes.setdefault(name, found) != found:
            raise ValueError(f"the C type `{name}` already stands for {_dtypes[name]}; choose another name")
    _names.setdefault(found, names[0])
    return found


def register_dtype(dtype: Any, c_names: str | Sequence[str], alias_ok: bool = False) -> None:
    """Gives a dtype names in C. The first is the one that `dtype_to_ctype` tells from now on."""
    _names[get_or_register_dtype(c_names, dtype)] = c_names if isinstance(c_names, str) else c_names[0]


def dtype_to_ctype(dtype: Any) -> str:
    """The name of a dtype in CUDA C."""
    if dtype is None or np.dtype(dtype) not in _names:
        raise ValueError(f"no C type is known for the dtype {dtype}; give it one with `register_dtype`")
    return _names[np.dtype(dtype)]


class Argument:
    _mark = ""

    def __init__(self, dtype: Any, name: str) -> None:
        self.dtype, self.name = np.dtype(dtype), name

    def declarator(self) -> str:
        """As it is written in a list of parameters."""
        return f"{dtype_to_ctype(self.dtype)} {self._mark}{self.name}"


class ScalarArg(Argument):
    """A parameter that takes a value."""


class VectorArg(Argument):
    """A parameter that takes an array."""

    _mark = "*"


def parse_c_arg(c_arg: str) -> Argument:
    """The parameter that a declaration such as "const float *x" describes."""
    words = re.sub(r"\b(?:const|volatile|__restrict__)\b", " ", c_arg)
    parts = re.fullmatch(r"\s*(.+?)([\s*]+)(\w+)\s*(\[\s*\])?\s*", words)
    if parts is None:
        raise ValueError(f"{c_arg!r} does not declare a parameter, as `float *x` does")
    kind = VectorArg if "*" in parts[2] or parts[4] else ScalarArg
    return kind(get_or_register_dtype(" ".join(parts[1].split())), parts[3])


def _make_vector(dtype: Any, *values: Any, **named: Any) -> Any:
    if len(values) > len(dtype):
        raise TypeError(f"a {_names[dtype]} has {len(dtype)} components, but {len(values)} were given")
    vector = np.array((*values, *[0] * (len(dtype) - len(values))), dtype)
    for name, value in named.items():
        vector[name] = value
    return vector


vec = SimpleNamespace()

for _code, _spellings in _SCALARS.items():
    get_or_register_dtype(_spellings, _code)
for _lane, _code in _LANES.items():
    for _count in range(1, 5):
        _dtype = get_or_register_dtype(f"{_lane}{_count}", [(axis, _code) for axis in "xyzw"[:_count]])
        setattr(vec, f"{_lane}{_count}", _dtype)
        setattr(vec, f"make_{_lane}{_count}", functools.partial(_make_vector, _dtype))
