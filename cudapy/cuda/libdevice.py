"""In kernels: CUDA's math library, under Numba's names. Each function converts its arguments as C would."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels import intrinsics as cuda
from .._kernels.names import kernel_only
from . import _missing

_f32, _f64, _i32, _i64, _u32, _u64 = np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64


def _typed(function: Callable[..., Any], result: Any, *kinds: Any) -> Callable[..., Any]:
    """Without a `result`, the function's own is kept."""

    def convert(value: Any) -> Any:
        return value if result is None else result(value)

    def of_one(x: Any) -> Any:
        return convert(function(kinds[0](x)))

    def of_two(x: Any, y: Any) -> Any:
        return convert(function(kinds[0](x), kinds[1](y)))

    def of_three(x: Any, y: Any, z: Any) -> Any:
        return convert(function(kinds[0](x), kinds[1](y), kinds[2](z)))

    forms: tuple[Callable[..., Any], ...] = of_one, of_two, of_three
    return forms[len(kinds) - 1]


def _math(name: str) -> Any:
    """Kernels have more in `math` than Python has."""
    return kernel_only(f"math.{name}", "")


def _saturating(whole: Any, kind: Any) -> Callable[[Any], Any]:
    lowest, highest = kind(np.iinfo(kind).min), kind(np.iinfo(kind).max)
    below, above = float(lowest), float(highest)

    def convert(x: Any) -> Any:
        y = _f64(whole(x))
        return kind(0) if math.isnan(y) else lowest if y <= below else highest if y >= above else kind(y)

    return convert


def _high_product(x: Any, y: Any) -> Any:
    """Of two uint64."""
    low, shift = _u64(0xFFFFFFFF), _u64(32)
    middle = (x >> shift) * (y & low) + ((x & low) * (y & low) >> shift)
    other = (x & low) * (y >> shift) + (middle & low)
    return (x >> shift) * (y >> shift) + (middle >> shift) + (other >> shift)


def _signed_high_product(x: Any, y: Any) -> Any:
    return _i64(_high_product(_u64(x), _u64(y))) - (y if x < 0 else 0) - (x if y < 0 else 0)


def _permute_bytes(x: Any, y: Any, choices: Any) -> Any:
    both = _i64(y) << 32 | x
    return builtins.sum((both >> 8 * (choices >> 4 * k & 7) & 255) << 8 * k for k in range(4))


def _low_24(x: Any) -> Any:
    return (x & 0x7FFFFF) - (x & 0x800000)


def _of_floats(real: Any, suffix: str, letter: str, c_name: str) -> dict[str, Any]:
    """Those that have a form for each precision."""
    found: dict[str, Any] = {}
    for names, result, kinds in (
        (
            "acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 "
            "fabs frexp ilogb j0 j1 lgamma llrint llround log log10 log1p log2 logb modf nearbyint normcdf normcdfinv "
            "rcbrt rint round rsqrt sin sincos sincospi sinh sinpi sqrt tan tanh tgamma y0 y1",
            None,
            [real],
        ),
        ("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder", None, [real, real]),
        ("ldexp scalbn", None, [real, _i32]),
        ("jn yn", None, [_i32, real]),
        ("fma", None, [real] * 3),
    ):
        found |= {name + suffix: _typed(_math(name), result, *kinds) for name in names.split()}
    found |= {name + suffix: _typed(getattr(np, name), real, real) for name in ("ceil", "floor", "trunc")}
    found |= {f"{name}{letter}": _typed(_math(name), _i32, real) for name in ("isnan", "isinf", "signbit")}
    found[f"powi{suffix}"] = _typed(math.pow, real, real, _i32)

    # Written as multiply-adds, so that nothing is fused with them.
    fma, one, nothing = cuda.fma, real(1), real(-0.0)
    found[f"{letter}add_rn"] = _typed(lambda x, y: fma(x, one, y), real, real, real)
    found[f"{letter}sub_rn"] = _typed(lambda x, y: fma(x, one, -y), real, real, real)
    found[f"{letter}mul_rn"] = _typed(lambda x, y: fma(x, y, nothing), real, real, real)
    found[f"{letter}div_rn"] = _typed(lambda x, y: x / y, real, real, real)
    found[f"{letter}rcp_rn"] = _typed(lambda x: one / x, real, real)
    found[f"{letter}sqrt_rn"], found[f"fma{suffix}_rn"] = found[f"sqrt{suffix}"], found[f"fma{suffix}"]

    for name, kind in ("int", _i32), ("uint", _u32), ("ll", _i64), ("ull", _u64):
        found[f"{name}2{c_name}_rn"] = _typed(real, None, kind)
        for mode, whole in ("rn", np.rint), ("rz", np.trunc), ("ru", np.ceil), ("rd", np.floor):
            found[f"{c_name}2{name}_{mode}"] = _typed(_saturating(whole, kind), kind, real)
    return found


def _of_integers() -> dict[str, Any]:
    found = {}
    for prefix, kind in ("", _i32), ("u", _u32), ("ll", _i64), ("ull", _u64):
        found[f"{prefix}min"] = _typed(builtins.min, kind, kind, kind)
        found[f"{prefix}max"] = _typed(builtins.max, kind, kind, kind)
    for prefix, kind in ("", _i32), ("u", _u32):
        found[f"{prefix}mulhi"] = _typed(lambda x, y: _i64(x) * y >> 32, kind, kind, kind)
        found[f"{prefix}hadd"] = _typed(lambda x, y: x + y >> 1, kind, kind, kind)
        found[f"{prefix}rhadd"] = _typed(lambda x, y: x + y + 1 >> 1, kind, kind, kind)
        found[f"{prefix}sad"] = _typed(lambda x, y, z: builtins.abs(x - y) + z, kind, kind, kind, kind)
    for suffix, kind in ("", _i32), ("ll", _i64):
        found[f"{suffix}abs"] = _typed(builtins.abs, kind, kind)
        found |= {name + suffix: _typed(getattr(cuda, name), None, kind) for name in ("brev", "clz", "ffs", "popc")}
    return found


globals().update(_of_floats(_f64, "", "d", "double"), **_of_floats(_f32, "f", "f", "float"), **_of_integers())
globals().update(
    (f"fast_{name}f", globals()[f"{name}f"]) for name in "cos exp exp10 log log10 log2 pow sin sincos tan".split()
)
fast_fdividef = globals()["fdiv_rn"]
finitef, isfinited = _typed(math.isfinite, _i32, _f32), _typed(math.isfinite, _i32, _f64)
frsqrt_rn = _typed(lambda x: 1 / math.sqrt(_f64(x)), _f32, _f32)
saturatef = _typed(lambda x: builtins.min(x, _f32(1)) if x > 0 else _f32(0), _f32, _f32)
double2float_rn = _typed(_f32, None, _f64)

float_as_int = _typed(lambda x: x.view(_i32), None, _f32)
int_as_float = _typed(lambda x: x.view(_f32), None, _i32)
double_as_longlong = _typed(lambda x: x.view(_i64), None, _f64)
longlong_as_double = _typed(lambda x: x.view(_f64), None, _i64)
double2hiint = _typed(lambda x: x.view(_i64) >> 32, _i32, _f64)
double2loint = _typed(lambda x: x.view(_i64), _i32, _f64)
hiloint2double = _typed(lambda high, low: _i64(_i64(high) << 32 | low).view(_f64), None, _i32, _u32)
float2half_rn = _typed(lambda x: np.float16(x).view(np.int16), None, _f32)
half2float = _typed(lambda x: x.view(np.float16), _f32, np.int16)

mul24 = _typed(lambda x, y: _low_24(x) * _low_24(y), _i32, _i32, _i32)
umul24 = _typed(lambda x, y: (x & 0xFFFFFF) * (y & 0xFFFFFF), _u32, _u32, _u32)
mul64hi = _typed(_signed_high_product, _i64, _i64, _i64)
umul64hi = _typed(_high_product, _u64, _u64, _u64)
byte_perm = _typed(_permute_bytes, _i32, _u32, _u32, _u32)

__getattr__ = _missing.getattr_of("cuda.libdevice")
