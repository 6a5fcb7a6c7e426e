"""The functions of single elements that are no ufuncs, and the comparison of whole arrays."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays import creation
from ..._arrays.conversion import asarray
from ..._core import CudaArray
from ..ops import eager, functions, graph, ufuncs
from ..ops.eager import operate
from ..ops.graph import Node, formula, kind_of
from . import standard
from .calls import fusable, is_complex, kind, numbers, operand, real_type, routine


@fusable
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: str | None = None) -> Any:
    """The elements converted to another type. With `copy=False`, the array itself if nothing need change."""
    result = functions.astype(x if isinstance(x, CudaArray) else operand(x), dtype, copy=copy)
    return result if device is None else eager.at_once(lambda each: asarray(each, device=device), result)


def clip(a: Any, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None) -> Any:
    """The elements, limited to an interval. Each bound is a number, an array or None."""
    return _clip(a, a_min if min is None else min, a_max if max is None else max, out)


@fusable
def _clip(a: Any, low: Any, high: Any, target: Any) -> Any:
    """Stores straight into the target."""
    return functions.clip(operand(a), low, high, target)


def _part(z: CudaArray, place: int) -> CudaArray:
    element = real_type(ufuncs.number_type(z._element))
    part = _core.view(z, place * element.itemsize, element, z.shape, [2 * step for step in z._steps])
    part._is_scalar = z._is_scalar
    return part


@fusable
def real(val: Any) -> Any:
    """A view of the real parts."""
    z = operand(val)
    return eager.at_once(_part, z, 0) if is_complex(z) else z


@routine
def imag(val: Any) -> Any:
    """A view of the imaginary parts. Those of real numbers are zeros, and read-only."""
    z = operand(val)
    return _part(z, 1) if is_complex(z) else _core.read_only(creation.zeros_like(z))


def conjugated(z: Any) -> Any:
    return operate(np.conjugate, z) if kind(numbers(z)) == "c" else z.astype(z._element)


def _angle(z: Node, factor: Node) -> Node:
    if kind_of(z.type) == "c":
        parts = [formula(f"{{0}}.{name}", real_type(z.type), z) for name in ("imag", "real")]
    else:
        parts = [formula("0", _types.int64 if z.type is _types.bool_ else z.type), z]
    return ufuncs.apply(np.multiply, ufuncs.apply(np.arctan2, *parts), factor)  # type: ignore[no-any-return]


@fusable
def angle(z: Any, deg: bool = False) -> Any:
    """The angles of complex numbers from the positive real axis, in radians or degrees."""
    return operate(_angle, numbers(z), 180 / np.pi if deg else 1.0)


def _rounded(has_fraction: bool, x: Node, power: Node) -> Node:
    """As NumPy does it: scale, round to a whole number, and scale back."""
    if kind_of(x.type) == "c":
        parts = [formula(f"{{0}}.{name}", real_type(x.type), x) for name in ("real", "imag")]
        return formula("complex({0}, {1})", x.type, *(_rounded(has_fraction, part, power) for part in parts))
    there, back = (np.multiply, np.divide) if has_fraction else (np.divide, np.multiply)
    return graph.convert(ufuncs.apply(back, ufuncs.apply(np.rint, ufuncs.apply(there, x, power)), power), x.type)


@fusable
def round_(a: Any, decimals: int = 0, out: Any = None) -> Any:
    """The elements rounded to a number of decimals, with ties to even."""
    a, decimals = numbers(a), operator.index(decimals)
    if kind(a) in "iu" and decimals >= 0:
        return a.astype(a._element)
    if decimals == 0:
        return operate(np.rint, a)
    with np.errstate(over="ignore"):
        return operate((_rounded, decimals > 0), a, float(np.float64(10) ** abs(decimals)))


around = round_


def _finite(x: Node, *replacements: Node) -> Node:
    if kind_of(x.type) == "c":
        parts = [formula(f"{{0}}.{name}", real_type(x.type), x) for name in ("real", "imag")]
        return formula("complex({0}, {1})", x.type, *(_finite(part, *replacements) for part in parts))
    text = "{1} if {0} != {0} else {2} if {0} == math.inf else {3} if {0} == -math.inf else {0}"
    return formula(text, x.type, x, *(graph.convert(each, x.type) for each in replacements))


@fusable
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    """The elements with 0 for NaN and the greatest finite numbers for the infinities, or with the values given."""
    if not copy and isinstance(x, np.ndarray):
        raise TypeError("`copy=False` changes a CudaArray, not a NumPy array; use `np.nan_to_num`, or drop it")
    x = numbers(x)
    if kind(x) not in "fc":
        return x.astype(x._element, copy=copy)
    most = standard.finfo(x._element).max
    bounds = most if posinf is None else posinf, -most if neginf is None else neginf
    return operate(_finite, x, nan, *bounds, out=None if copy or x._is_scalar else x)


@fusable
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, for each pair of elements."""
    a, b, rtol, atol = (each if isinstance(each, eager.NUMBERS) else operand(each) for each in (a, b, rtol, atol))
    b = b + 0.0  # Integers could wrap.
    # Only an equal is close to an infinity. Leaving it out of the arithmetic makes no NaN for `debugging` to report.
    is_finite = np.isfinite(b)
    finite = (b if is_finite else type(b)(0)) if isinstance(b, eager.NUMBERS) else np.where(is_finite, b, 0)
    with np.errstate(invalid="ignore"):  # For the operands that are numbers.
        close = (abs(a - finite) <= atol + rtol * abs(finite)) & is_finite | np.equal(a, b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@fusable
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Waits, and says whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


@fusable
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Waits, and says whether two arrays have the same shape and elements."""
    a, b = operand(a1), operand(a2)
    if a.shape != b.shape:
        return False
    same = np.equal(a, b)
    return bool((same | (np.isnan(a) & np.isnan(b)) if equal_nan else same).all())
