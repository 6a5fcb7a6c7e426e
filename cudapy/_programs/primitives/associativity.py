"""Decides whether `reduce` and `scan` may regroup a function, by trying both groupings on the host.

The samples are numbers on which arithmetic is exact, those around the function's own constants, where its branches
change, and those of every size, for the bounds that it computes. One triple that gives two answers settles it. So does
a function that the host cannot run, or that reads an array, whose contents may change: in order is right.
"""

from __future__ import annotations

import contextlib
import copy
import enum
import itertools
import math
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from ... import _types
from ..._arrays.host_memory import storage_dtype
from ..._types import dtypes
from .captures import Captures, facts_of, rebuilt

_SMALL = (2, 3, 1, 0, 5, 7, 12, 37, -1, -4, -23)
_FRACTIONS = (0.25, 0.5, 0.875, 1.5, -0.375, -2.5)
_TRIPLES, _MOST_CONSTANTS, _MOST_LINES = 150, 16, 200_000
_SCALES, _TRIPLES_AT_SCALE = [2.0**power for power in range(-40, 62, 2)], 6


class Regrouping(enum.Enum):
    """The items for which a function is associative."""

    ALWAYS = enum.auto()
    WITHOUT_NANS = enum.auto()
    IF_FINITE = enum.auto()
    NEVER = enum.auto()


_VERDICTS: dict[tuple[Any, ...], Regrouping] = {}


def regrouping(f: Any, item: _types.Element, total: _types.Element) -> Regrouping:
    """For items of one type and totals of another. The answer is kept for as long as `f` captures the same values."""
    if (identity := _identity_if_closed(f)) is not None and (item, total, identity) in _VERDICTS:
        return _VERDICTS[item, total, identity]
    captures = Captures([f])
    if captures.arrays or captures.containers or "print" in captures.names or not captures.is_whole:
        return Regrouping.NEVER
    choices = [each for each in captures.owners.values() if isinstance(each, type | enum.Enum)]
    key = (item, total, *captures.codes, *choices, *[(type(each), each) for each in captures.constants])
    if identity is not None:
        key = item, total, identity
    if key not in _VERDICTS:
        if len(_VERDICTS) >= 4096:
            _VERDICTS.clear()
        _VERDICTS[key] = _tried(f, captures, dtype_of(item), dtype_of(total))
    return _VERDICTS[key]


def _identity_if_closed(f: Any) -> Any:
    """For the usual function, which captures nothing and so needs no search."""
    if isinstance(f, FunctionType):
        return None if f.__closure__ or f.__defaults__ or f.__kwdefaults__ or _reads_globals(f) else f.__code__
    return f if isinstance(f, BuiltinFunctionType | np.ufunc) else None


def _reads_globals(f: FunctionType) -> bool:
    return not f.__globals__.keys().isdisjoint(facts_of(f.__code__).global_names)


def dtype_of(element: _types.Element) -> np.dtype[Any]:
    return np.dtype(np.float32) if element is _types.bfloat16 else storage_dtype(element)


def _tried(f: Any, captures: Captures, item: np.dtype[Any], total: np.dtype[Any]) -> Regrouping:
    # The trial must leave the user's records alone.
    on_host = rebuilt(f, captures, copy.deepcopy if captures.may_store else lambda record: record)

    def combine(a: Any, b: Any) -> Any:
        return _stored(on_host(_as_argument(a, total), _as_argument(b, total)), total)

    # In `1 - (1 - a) * (1 - b)`, tiny samples are rounded as numbers near 1 are.
    least_size = any(each == 1 for code in captures.codes for each in facts_of(code).constants)

    def differences(triples: Iterator[tuple[Any, ...]], are_special: bool = False) -> Iterator[bool]:
        for a, b, c in triples:
            try:
                left, right = combine(combine(a, b), c), combine(a, combine(b, c))
            except _Endless:
                return
            except Exception:
                continue  # These samples are outside the function's domain.
            largest = max((abs(each) for each in _flattened((a, b, c)) if abs(each) < math.inf), default=0)
            yield _differ(left, right, max(largest, least_size), are_special)

    def fails_with(*special: float) -> bool:
        if not any(part.kind in "fc" for _, part in numbers_in(item)):
            return False
        with _bounded(captures):
            return any(differences(_drawn(item, (*_SMALL[:4], -1, *special), _TRIPLES // 2), are_special=True))

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        with _bounded(captures):
            found = differences(_triples(item, captures))
            if next(found, True) or any(found):
                return Regrouping.NEVER
        if fails_with(math.inf, -math.inf):
            return Regrouping.IF_FINITE
        return Regrouping.WITHOUT_NANS if fails_with(math.nan, math.nan) else Regrouping.ALWAYS


class _Endless(BaseException):
    """A loop that ends for the user's data may not end for a sample."""


@contextlib.contextmanager
def _bounded(captures: Captures) -> Iterator[None]:
    if not any(facts_of(code).may_loop for code in captures.codes):
        yield
        return
    lines = itertools.count()

    def count_line(frame: Any, event: str, argument: Any) -> Any:
        if frame.f_code not in captures.codes:
            return None
        if next(lines) > _MOST_LINES:
            raise _Endless
        return count_line

    earlier = sys.gettrace()
    sys.settrace(count_line)
    try:
        yield
    finally:
        sys.settrace(earlier)


def _triples(dtype: np.dtype[Any], captures: Captures) -> Iterator[tuple[Any, ...]]:
    """The small samples come first, so that a power or a shift is settled before it meets a large one."""
    constants = [*captures.constants, *(each for code in captures.codes for each in facts_of(code).constants)]
    real = [np.asarray(each).item() for each in constants if isinstance(each, int | float | np.integer | np.floating)]
    marks = [each for each in dict.fromkeys(real) if abs(each) < 2**1000][:_MOST_CONSTANTS]
    near = [sample for each in marks for sample in (each, each + 1, each - 1, each * 2, each / 2)]
    yield from _drawn(dtype, (*_SMALL, *_FRACTIONS), _TRIPLES)
    if marks:
        yield from _drawn(dtype, (*_SMALL, *near), _TRIPLES)
        for scale in _SCALES:
            yield from _drawn(dtype, _SMALL, _TRIPLES_AT_SCALE, scale)


def _drawn(dtype: np.dtype[Any], samples: tuple[Any, ...], count: int, scale: float = 1) -> Iterator[tuple[Any, ...]]:
    draw = _sampler(dtype, samples, scale, random.Random(str(scale)).choice, is_field=False)
    return ((draw(), draw(), draw()) for _ in range(count))


def _sampler(
    dtype: np.dtype[Any], samples: tuple[Any, ...], scale: float, choose: Any, *, is_field: bool
) -> Callable[[], Any]:
    """Draws a Python number, or a tuple for a record or an array in one."""
    if parts := _parts(dtype):
        draws = [_sampler(part, samples, scale, choose, is_field=True) for part in parts]
        return lambda: tuple(draw() for draw in draws)
    if not (is_field and dtype.kind in "iu"):  # Such a field may be an exponent.
        samples = tuple(each * scale for each in samples)
    fitting: list[Any] = [False, True]
    if dtype.kind in "iu":
        # An integer in a record is mostly a count, an index or a flag, for which a negative value means nothing.
        limits = np.iinfo(dtype)
        fitting = [int(each) for each in samples if (0 if is_field else limits.min) <= each <= limits.max]
    elif dtype.kind == "f":
        fitting = list(map(float, samples))
    elif dtype.kind == "c":
        return lambda: complex(choose(samples), choose(samples))
    return lambda: choose(fitting)


def _parts(dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    if dtype.shape:
        return [np.dtype((dtype.base, dtype.shape[1:]))] * dtype.shape[0]
    return [dtype[name] for name in dtype.names or ()]


def numbers_in(dtype: np.dtype[Any]) -> Iterator[tuple[tuple[Any, ...], np.dtype[Any]]]:
    """The keys that lead to each number in an element, and its type."""
    if not (parts := _parts(dtype)):
        yield (), dtype
    for key, part in zip(dtype.names or range(len(parts)), parts, strict=True):
        yield from (((key, *keys), number) for keys, number in numbers_in(part))


class _Record:
    """An element of a structured array that has no struct class."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)


def _as_argument(value: Any, dtype: np.dtype[Any]) -> Any:
    if not isinstance(value, tuple):
        return np.float64(value) if type(value) is float else value  # As in a kernel, it divides by zero.
    parts = list(map(_as_argument, value, _parts(dtype)))
    if dtype.names is None:
        return np.array(parts)
    return (dtypes.struct_class(dtype) or _Record)(**dict(zip(dtype.names, parts, strict=True)))


def _stored(value: Any, dtype: np.dtype[Any]) -> Any:
    """As an array of that type would keep it, but with floats not rounded."""
    if parts := _parts(dtype):
        items = value if dtype.names is None else [getattr(value, name) for name in dtype.names]
        return tuple(map(_stored, items, parts))
    if dtype.kind not in "iu":
        return bool(value) if dtype.kind == "b" else value
    low, span = np.iinfo(dtype).min, 1 << 8 * dtype.itemsize
    return (int(value) - low) % span + low


def _flattened(value: Any) -> list[Any]:
    return [number for part in value for number in _flattened(part)] if isinstance(value, tuple) else [value]


def _differ(left: Any, right: Any, largest_sample: float, are_special: bool) -> bool:
    """By more than rounding explains. A NaN or an infinity tells nothing, unless the samples are special too."""
    for x, y in zip(_flattened(left), _flattened(right), strict=True):
        if are_special and (abs(x) < math.inf) != (abs(y) < math.inf):
            return True
        if isinstance(x, int) and isinstance(y, int):
            tolerance = 0.0
        else:
            step = max(float(np.finfo(np.result_type(each, 1.0)).eps) for each in (x, y))
            tolerance = max(1e-10, 8 * step) * max(abs(x), abs(y)) + 16 * step * largest_sample
        if abs(x - y) > tolerance:
            return True
    return False
