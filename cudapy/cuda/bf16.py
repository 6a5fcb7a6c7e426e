"""In kernels: functions that round their arguments and their result to `bfloat16`, and conversions of that type.

A conversion's suffix says how it rounds: `rn` to the nearest, `rz` toward zero, `rd` down and `ru` up.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import bfloat16 as bfloat16
from . import _halves, _missing
from .libdevice import _saturating

_SHARED = _halves.functions_of(bfloat16)
_fma = _SHARED["hfma"]
_TO_WHOLE = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}


def _clamped(x: Any) -> Any:
    """To [0, 1], where a NaN is 0."""
    return bfloat16(np.fmin(np.fmax(np.float32(x), np.float32(0)), np.float32(1)))


def hfma_sat(x: Any, y: Any, z: Any) -> Any:
    return _clamped(_fma(x, y, z))


def hfma_relu(x: Any, y: Any, z: Any) -> Any:
    return bfloat16(np.maximum(np.float32(_fma(x, y, z)), np.float32(0)))


def hisnan(x: Any) -> Any:
    return math.isnan(bfloat16(x))


def hisinf(x: Any) -> Any:
    """1 for infinity, -1 for its negative, and otherwise 0."""
    return np.int32(int(bfloat16(x) == math.inf) - int(bfloat16(x) == -math.inf))


def bfloat16_to_float32(x: Any) -> Any:
    return np.float32(bfloat16(x))


def bfloat16_as_uint16(x: Any) -> Any:
    return np.uint16(np.float32(bfloat16(x)).view(np.uint32) >> 16)


def bfloat16_as_int16(x: Any) -> Any:
    return np.int16(bfloat16_as_uint16(x))


def uint16_as_bfloat16(bits: Any) -> Any:
    return bfloat16(np.uint32(np.int64(np.uint16(bits)) << 16).view(np.float32))


def _as_float(x: Any) -> Any:
    """An integer as a float64 that rounds to bfloat16 as it does: one set bit stands for those that do not fit."""
    high, low = np.float64(x >> 16) * 65536, np.float64(x & 0xFFFF)
    return high + (32768.0 if abs(high) >= 2.0**52 and low != 0 else low)


def _to_bfloat16(kind: Any, mode: str) -> Callable[[Any], Any]:
    widen: Any = _as_float if issubclass(kind, np.integer) else np.float64
    may_rise, may_fall, may_grow = mode != "rd", mode != "ru", mode != "rz"

    def convert(value: Any) -> Any:
        x = widen(kind(value))
        nearest = np.float64(bfloat16(x))
        grew = abs(nearest) > abs(x)
        if (nearest > x and not may_rise) or (nearest < x and not may_fall) or (grew and not may_grow):
            return uint16_as_bfloat16(bfloat16_as_uint16(nearest) + (-1 if grew else 1))
        return bfloat16(nearest)

    return convert


def _from_bfloat16(kind: Any, mode: str) -> Callable[[Any], Any]:
    to_integer = _saturating(_TO_WHOLE[mode], kind)

    def convert(x: Any) -> Any:
        return to_integer(bfloat16_to_float32(x))

    return convert


def _clamping(function: Any) -> Callable[[Any, Any], Any]:
    def clamped(x: Any, y: Any) -> Any:
        return _clamped(function(x, y))

    return clamped


def _families() -> dict[str, Any]:
    found = dict(_SHARED)
    for name in "hadd", "hsub", "hmul":
        found[f"{name}_rn"], found[f"{name}_sat"] = found[name], _clamping(found[name])
    for mode in _TO_WHOLE:
        found[f"float32_to_bfloat16_{mode}"] = _to_bfloat16(np.float32, mode)
        for name in "int16", "uint16", "int32", "uint32", "int64", "uint64":
            found[f"{name}_to_bfloat16_{mode}"] = _to_bfloat16(getattr(np, name), mode)
            found[f"bfloat16_to_{name}_{mode}"] = _from_bfloat16(getattr(np, name), mode)
    return found


globals().update(_families())
int16_as_bfloat16 = uint16_as_bfloat16
hmax_nan, hmin_nan = _halves.binary(bfloat16, np.maximum), _halves.binary(bfloat16, np.minimum)
float32_to_bfloat16, float64_to_bfloat16 = _to_bfloat16(np.float32, "rn"), _to_bfloat16(np.float64, "rn")
bfloat16_to_int8_rz, bfloat16_to_uint8_rz = _from_bfloat16(np.int8, "rz"), _from_bfloat16(np.uint8, "rz")

__getattr__ = _missing.getattr_of("cuda.bf16")
