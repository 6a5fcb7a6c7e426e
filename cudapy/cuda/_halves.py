"""The functions that `fp16` and `bf16` share. Each rounds its arguments and its result to one 16-bit type."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_UNARY: dict[str, Any] = {
    "habs": abs,
    "hneg": operator.neg,
    **{f"h{name}": getattr(np, name) for name in ("ceil", "floor", "rint", "trunc")},
    **{f"h{name}": getattr(math, name) for name in "sin cos tanh sqrt exp exp2 log log2 log10".split()},
    "htanh_approx": math.tanh,
    "hexp10": lambda x: math.exp10(x),  # type: ignore[attr-defined]
    "hrsqrt": lambda x: math.rsqrt(x),  # type: ignore[attr-defined]
    "hrcp": lambda x: np.float32(1) / x,
}
_BINARY: dict[str, Any] = {
    **{f"h{name}": getattr(operator, name) for name in ("add", "sub", "mul")},
    "hdiv": operator.truediv,
    "hmax": np.fmax,
    "hmin": np.fmin,
}
_COMPARISONS: dict[str, Any] = {
    **{f"h{name}": getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")},
    "hne": lambda x, y: x < y or x > y,  # As in CUDA, false for a NaN.
}


def binary(half: Any, function: Any) -> Callable[[Any, Any], Any]:
    def rounded(x: Any, y: Any) -> Any:
        return half(function(half(x), half(y)))

    return rounded


def functions_of(half: Any) -> dict[str, Any]:
    def unary(function: Any) -> Callable[[Any], Any]:
        def rounded(x: Any) -> Any:
            return half(function(half(x)))

        return rounded

    def comparison(function: Any) -> Callable[[Any, Any], Any]:
        def compare(x: Any, y: Any) -> Any:
            return function(half(x), half(y))

        return compare

    def hfma(x: Any, y: Any, z: Any) -> Any:
        """x * y + z, rounded once."""
        product, term = np.float64(half(x)) * np.float64(half(y)), np.float64(half(z))
        total = product + term
        if total == product and term != 0:  # A term that float64 loses still breaks a tie.
            total *= 1 + 2.0**-50 if (term > 0) == (product > 0) else 1 - 2.0**-50
        return half(total)

    return {
        **{name: unary(function) for name, function in _UNARY.items()},
        **{name: binary(half, function) for name, function in _BINARY.items()},
        **{name: comparison(function) for name, function in _COMPARISONS.items()},
        "hfma": hfma,
    }
