"""NumPy's ufuncs as nodes. NumPy itself chooses the types; the formulas here give its values."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _types
from ..._types import ScalarType, bfloat16, float16
from . import graph
from .graph import Node, cached, formula, kind_of

_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}

# Those that a kernel has under the same name and with the same meaning.
_NATIVE = (
    "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh arctan2 hypot exp exp2 expm1 log log2 "
    "log10 log1p logaddexp logaddexp2 sqrt cbrt rint floor ceil trunc absolute fabs sign copysign nextafter heaviside "
    "ldexp "
    "degrees radians rad2deg deg2rad minimum maximum fmin fmax isnan isinf isfinite signbit conjugate gcd lcm fmod "
    "logical_and logical_or logical_xor logical_not add subtract multiply divide floor_divide remainder power "
    "spacing negative positive invert bitwise_and bitwise_or bitwise_xor"
)


def ordered(a: str, symbol: str, b: str, kind: str) -> str:
    """The text of `a < b` and the like. NumPy orders complex numbers by their real parts first."""
    if kind != "c" or symbol in ("==", "!="):
        return f"{a} {symbol} {b}"
    by_real = f"{a}.real {symbol[0]} {b}.real and {a}.imag == {a}.imag and {b}.imag == {b}.imag"
    return f"({by_real} or {a}.real == {b}.real and {a}.imag {symbol} {b}.imag)"


def extreme(a: str, symbol: str, b: str, kind: str) -> str:
    """The text of the lesser or greater value, or of a NaN among them."""
    is_nan = f" or {a} != {a}" if kind in "fc" else ""
    return f"({a} if {ordered(a, symbol, b, kind)}{is_nan} else {b})"


_QUOTIENT, _REMAINDER = "{0} // {1} if {1} != 0 else 0", "{0} % {1} if {1} != 0 else 0"

# By name, then by the kinds of the first operand. Several results are separated by semicolons.
_FORMULAS: dict[str, dict[str, str]] = {
    # Adding -0.0 changes no product, and keeps the compiler from fusing it with a later sum, which NumPy cannot do.
    "multiply": {"f": "math.fma({0}, {1}, -0.0)"},
    "square": {"f": "math.fma({0}, {0}, -0.0)", "iuc": "{0} * {0}"},
    "divide": {"c": "{0} / {1} if {1} != 0 else complex({0}.real / abs({1}), {0}.imag / abs({1}))"},
    "floor_divide": {"iu": _QUOTIENT},
    "remainder": {"iu": _REMAINDER},
    "divmod": {"iu": f"{_QUOTIENT};{_REMAINDER}", "f": "{0} // {1};{0} % {1}"},
    "fmod": {"i": "({0} % {1} - ({1} if {0} % {1} != 0 and ({0} < 0) != ({1} < 0) else 0)) if {1} != 0 else 0"}
    | {"u": _REMAINDER},
    "reciprocal": {"iu": "{0} if abs({0}) == 1 else 0", "fc": "1 / {0}"},
    # A kernel's narrow integers are Python's, which raise past 64 bits. NumPy's wrap.
    "power": {"i": "np.power(cp.int64({0}), {1})", "u": "np.power(cp.uint64({0}), cp.uint64({1}))"},
    "lcm": {"i": "np.lcm(cp.int64({0}), {1})", "u": "np.lcm(cp.uint64({0}), cp.uint64({1}))"},
    "float_power": {"fc": "{0} ** {1}"},
    "left_shift": {"iu": "{0} << ({1} if {1} >= 0 else 64)"},
    "right_shift": {"iu": "{0} >> ({1} if {1} >= 0 else 64)"},
    "bitwise_count": {"iu": "cuda.popc(cp.uint64(abs({0})))"},
    "modf": {"f": "math.modf({0})[0];math.modf({0})[1]"},
    "frexp": {"f": "math.frexp({0})[0];math.frexp({0})[1]"},
    "sign": {
        "c": "0j if {0} == 0 else complex({0}.real / abs({0}), {0}.imag / abs({0})) "
        "if math.isinf({0}.real) == math.isinf({0}.imag) "
        "else complex(np.sign({0}.real), 0) if math.isinf({0}.real) else complex(0, np.sign({0}.imag))"
    },
    "rint": {"c": "complex(np.rint({0}.real), np.rint({0}.imag))"},
    # Where a part is zero and the other is not finite, a kernel's functions follow `cmath`, which says less than NumPy.
    "tanh": {"c": "complex({0}.real, math.nan) if {0}.real == 0 and not math.isfinite({0}.imag) else np.tanh({0})"},
    "tan": {"c": "complex(math.nan, {0}.imag) if {0}.imag == 0 and not math.isfinite({0}.real) else np.tan({0})"},
    "arccosh": {"c": "complex(math.nan, math.pi / 2) if {0}.real == 0 and math.isnan({0}.imag) else np.arccosh({0})"},
    "exp2": {"c": "np.exp({0} * math.log(2))"},
    "log1p": {"c": "np.log({0} + 1)"},
    "expm1": {
        "c": "complex(np.expm1({0}.real) * np.cos({0}.imag) - 2 * np.sin({0}.imag / 2) ** 2, "
        "np.exp({0}.real) * np.sin({0}.imag))"
    },
    "minimum": {"c": extreme("{0}", "<=", "{1}", "c")},
    "maximum": {"c": extreme("{0}", ">=", "{1}", "c")},
    "fmin": {"c": f"{{0}} if {ordered('{0}', '<=', '{1}', 'c')} or {{1}} != {{1}} else {{1}}"},
    "fmax": {"c": f"{{0}} if {ordered('{0}', '>=', '{1}', 'c')} or {{1}} != {{1}} else {{1}}"},
}


def refusal(what: str) -> TypeError:
    return TypeError(f"a CudaArray does not support {what}; write a kernel, or copy it to the host with `toHost()`")


def _next_half(element: ScalarType, toward: str) -> str:
    """By the bits, since a kernel would step to the next float32."""
    cast = graph.cast_name(element)
    stepped = f"{cast}({{0}}).view(cp.uint16) + (1 if ({{0}} < {toward}) == ({{0}} > 0) else -1)"
    bits = f"cp.uint16((0x8001 if {toward} < 0 else 1) if {{0}} == 0 else {stepped})"
    return f"({bits}.view({cast}) if {{0}} < {toward} or {{0}} > {toward} else {{0}} if {{0}} != {{0}} else {toward})"


def _spacing_of_half(element: ScalarType) -> str:
    """NumPy steps upward here, whatever the sign."""
    return f"{_next_half(element, 'math.inf')} - {{0}} if math.isfinite({{0}}) else math.nan"


def _text_of(ufunc: np.ufunc, types: Sequence[ScalarType]) -> str:
    name, kind = ufunc.__name__, kind_of(types[0])
    if name in _COMPARISONS:
        return ordered("{0}", _COMPARISONS[name], "{1}", kind)
    for kinds, text in _FORMULAS.get(name, {}).items():
        if kind in kinds:
            return text
    if name in ("nextafter", "spacing") and types[0].itemsize == 2:
        return _next_half(types[0], "{1}") if name == "nextafter" else _spacing_of_half(types[0])
    if name not in _NATIVE.split():
        raise refusal(f"`np.{name}` on {types[0]}")
    return f"np.{name}({', '.join(f'{{{k}}}' for k in range(ufunc.nin))})"


class _Promotion:
    """Puts types to NumPy, with float16 standing in for bfloat16. The two together make float32."""

    def __init__(self, types: Sequence[ScalarType | None]) -> None:
        self._has_bfloat16 = any(element is bfloat16 for element in types)
        self._has_float16 = any(element is float16 for element in types)

    def dtype(self, element: ScalarType) -> np.dtype[Any]:
        if element is bfloat16:
            return np.dtype(np.float32 if self._has_float16 else np.float16)
        return element.dtype

    def element(self, dtype: np.dtype[Any]) -> ScalarType:
        if dtype == np.float16 and self._has_bfloat16 and not self._has_float16:
            return bfloat16
        return number_type(dtype)


def number_type(dtype: Any) -> ScalarType:
    element = _types.as_element(dtype)
    if not isinstance(element, ScalarType):
        raise TypeError(f"expected a type of numbers, not {dtype}")
    return element


def common_type(*nodes: Node) -> ScalarType:
    promotion = _Promotion([graph.require_numbers(node) for node in nodes])
    return promotion.element(
        np.result_type(*(node.weak() if node.weak else promotion.dtype(node.type) for node in nodes))
    )


def check_cast(source: ScalarType, target: ScalarType, casting: Any) -> None:
    promotion = _Promotion([source, target])
    if not np.can_cast(promotion.dtype(source), promotion.dtype(target), casting):
        raise TypeError(f"cannot cast {source} to {target} by the rule {casting!r}; convert it with `astype`")


def _comparable(value: int) -> Any:
    """Kernels compare integers by value, so one that is outside the array's type need not fit it."""
    if -(2**63) <= value < 2**64:
        return int(value) if value < 2**63 else np.uint64(value)
    return math.inf if value > 0 else -math.inf


def _exponent(element: ScalarType, value: int) -> Any:
    if value < 0:
        raise ValueError("integers cannot be raised to a negative integer power; make one of them a float")
    return element.dtype.type(value)


@cached
def apply(ufunc: np.ufunc, *nodes: Node, dtype: ScalarType | None = None, casting: Any = "same_kind") -> Any:
    """A node, or a tuple of them for a ufunc with several results."""
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc or ufunc.signature is not None:
        raise refusal(f"the ufunc `{name}`")
    promotion = _Promotion([dtype, *map(graph.require_numbers, nodes)])
    given = (*(node.weak or promotion.dtype(node.type) for node in nodes), *[None] * ufunc.nout)
    wanted: dict[str, Any] = {}
    if dtype is not None:
        wanted["signature"] = (*[None] * ufunc.nin, *[promotion.dtype(dtype)] * ufunc.nout)
    types = [promotion.element(found) for found in ufunc.resolve_dtypes(given, casting=casting, **wanted)]
    operands = [
        graph.argument(node.slot, element, _comparable)
        if name in _COMPARISONS and node.weak is int and kind_of(element) in "iu"
        else graph.convert(node, element)
        for node, element in zip(nodes, types, strict=False)
    ]
    checked = name == "power" and kind_of(types[1]) == "i"  # A negative exponent is a ValueError.
    if checked and nodes[1].weak:
        checked, operands[1] = False, graph.argument(nodes[1].slot, types[1], functools.partial(_exponent, types[1]))
    texts = _text_of(ufunc, types).split(";")
    results = [formula(*pair, *operands, checked=checked) for pair in zip(texts, types[ufunc.nin :], strict=True)]
    if all(node.weak for node in nodes) and any(node.kind is not graph.Kind.ARGUMENT for node in nodes):
        # Arithmetic on a differentiated Python float gives another.
        results = [dataclasses.replace(each, weak=float) if each.type is _types.float64 else each for each in results]
    return results[0] if ufunc.nout == 1 else tuple(results)


def where(condition: Node, x: Node, y: Node) -> Node:
    element = common_type(x, y)
    chosen = graph.convert(x, element), graph.convert(y, element)
    return formula("{1} if {0} else {2}", element, graph.convert(condition, _types.bool_), *chosen)


def clip(x: Node, low: Node, high: Node) -> Any:
    element = common_type(x, low, high)
    x, low, high = (graph.convert(node, element) for node in (x, low, high))
    return apply(np.minimum, apply(np.maximum, x, low), high)


def cast(element: ScalarType, x: Node) -> Node:
    """Always a new value, even of the same type."""
    return formula("{0}", element, graph.convert(x, element))
