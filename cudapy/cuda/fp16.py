"""In kernels: functions that round their arguments and their result to 16 bits, where operators keep 32."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _missing


def _unary(function: Any) -> Callable[[Any], Any]:
    def rounded(x: Any) -> Any:
        return np.float16(function(np.float16(x)))

    return rounded


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def rounded(x: Any, y: Any) -> Any:
        return np.float16(function(np.float16(x), np.float16(y)))

    return rounded


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compare(x: Any, y: Any) -> Any:
        return function(np.float16(x), np.float16(y))

    return compare


def hfma(x: Any, y: Any, z: Any) -> Any:
    """x * y + z, rounded once."""
    return np.float16(np.float64(np.float16(x)) * np.float64(np.float16(y)) + np.float64(np.float16(z)))


hadd, hsub, hmul, hdiv = map(_binary, (operator.add, operator.sub, operator.mul, operator.truediv))
hmax, hmin = map(_binary, (np.fmax, np.fmin))
heq, hlt, hle, hgt, hge = map(_comparison, (operator.eq, operator.lt, operator.le, operator.gt, operator.ge))
hne = _comparison(lambda x, y: x < y or x > y)  # As in CUDA, false for a NaN.
habs, hneg, hceil, hfloor, hrint, htrunc = map(_unary, (abs, operator.neg, np.ceil, np.floor, np.rint, np.trunc))
hsin, hcos, htanh, hsqrt = map(_unary, (math.sin, math.cos, math.tanh, math.sqrt))
hexp, hexp2, hlog, hlog2, hlog10 = map(_unary, (math.exp, math.exp2, math.log, math.log2, math.log10))
htanh_approx = htanh
hexp10 = _unary(lambda x: math.exp10(x))  # type: ignore[attr-defined]
hrsqrt = _unary(lambda x: math.rsqrt(x))  # type: ignore[attr-defined]
hrcp = _unary(lambda x: np.float32(1) / x)

__getattr__ = _missing.getattr_of("cuda.fp16")
