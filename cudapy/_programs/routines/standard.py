"""The constants, the functions of types and the inspection of the array API standard."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from ... import _core, _types
from ..._arrays.conversion import device_named
from ..._arrays.host_memory import MOST_DIMENSIONS
from ..._types import ScalarType, bfloat16
from ..ops import graph, ufuncs
from ..ops.graph import kind_of
from .calls import real_type

bool_ = _types.bool_
e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

_VERSIONS = "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"
_KINDS = {"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu"}
_KINDS |= {"real floating": "f", "complex floating": "c", "numeric": "iufc"}


def namespace(api_version: str | None) -> Any:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"cudapy follows the array API standard up to {_VERSIONS[-1]}, not {api_version!r}")
    return sys.modules["cudapy"]


def _element(value: Any) -> ScalarType:
    """Of a type or an array."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.dtype
    return ufuncs.number_type(getattr(value, "_element", value))


def _as_dtype(element: ScalarType) -> Any:
    return element if element is bfloat16 else element.dtype


def result_type(*arrays_and_dtypes: Any) -> Any:
    """The dtype that arrays, dtypes and numbers of these kinds give together."""
    if not arrays_and_dtypes:
        raise ValueError("`result_type` needs at least one array or dtype")
    nodes = [
        graph.leaf(0, each) if isinstance(each, int | float | complex) else graph.argument(0, _element(each))
        for each in arrays_and_dtypes
    ]
    return _as_dtype(ufuncs.common_type(*nodes))


def can_cast(from_: Any, to: Any, casting: str = "safe") -> bool:
    """Whether a dtype, or an array's, converts to another by a rule: by default, with no loss."""
    source, target = _element(from_), _element(to)
    try:
        ufuncs.check_cast(source, target, casting)
    except TypeError:
        return False
    return True


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether a dtype is a given one, or of a kind such as "integral" or "real floating", or in a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    element = _types.as_element(dtype)
    if not isinstance(kind, str):
        return bool(element == _types.as_element(kind))
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is no kind of dtype; the kinds are {', '.join(map(repr, _KINDS))}")
    return isinstance(element, ScalarType) and kind_of(element) in _KINDS[kind]


class FloatLimits(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    nmant: int
    precision: int
    resolution: float
    dtype: Any


def finfo(type: Any, /) -> FloatLimits:
    """The limits of a type of floats, or of an array's, as Python's numbers."""
    element = real_type(_element(type))
    limits = np.finfo(np.float32 if element is bfloat16 else element.dtype)
    digits = 7 if element is bfloat16 else int(limits.nmant)
    eps, tiny = 2.0**-digits, float(limits.smallest_normal)
    most, decimals = math.ldexp(2 - eps, int(limits.maxexp) - 1), int(-math.log10(eps))
    return FloatLimits(
        8 * element.itemsize,
        eps,
        most,
        -most,
        tiny,
        tiny * eps,
        tiny,
        digits,
        decimals,
        10.0**-decimals,
        _as_dtype(element),
    )


def iinfo(type: Any, /) -> Any:
    """The limits of a type of integers, or of an array's."""
    return np.iinfo(_as_dtype(_element(type)))


class __array_namespace_info__:
    """What the array API standard lets a library ask about devices and dtypes."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MOST_DIMENSIONS}

    def default_device(self) -> str:
        return _core.device_name(None)

    def devices(self) -> tuple[str, ...]:
        return "cpu", *(f"gpu:{number}" for number in range(_core.gpu_count()))

    def default_dtypes(self, *, device: str | None = None) -> dict[str, Any]:
        device_named(device)
        kinds = {"real floating": float, "complex floating": complex, "integral": np.int64, "indexing": np.int64}
        return {name: np.dtype(each) for name, each in kinds.items()}

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, Any]:
        device_named(device)
        listed = {name: each.dtype for name, each in _types.SCALARS.items() if "float16" not in name}
        return {name: each for name, each in listed.items() if kind is None or isdtype(each, kind)}
