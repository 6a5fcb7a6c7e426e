"""`datetime64` and `timedelta64` in kernels: for each unit, a record of one int64, with these methods."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

_NAT = np.int64(-(2**63))
# Units that convert exactly, as multiples of the last of each.
_FAMILIES = (
    {"Y": 12, "M": 1},
    {"W": 604_800 * 10**9, "D": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9}
    | {"ms": 10**6, "us": 10**3, "ns": 1},
    {"ps": 10**6, "fs": 10**3, "as": 1},
)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.float32))


def _in_one_unit(x: Any, y: Any) -> tuple[Any, Any, Any]:
    """The one with the finer unit, and the counts of both in that unit. An int counts in the other's."""
    if _is_number(y):
        return x, x[0], np.int64(y | 0)
    if x.FAMILY != y.FAMILY or max(x.TICK, y.TICK) % min(x.TICK, y.TICK) != 0:
        raise TypeError("a kernel cannot convert between these units of time; give both one unit, with `astype`")
    if x.TICK <= y.TICK:
        return x, x[0], _NAT if y[0] == _NAT else y[0] * (y.TICK // x.TICK)
    return y, _NAT if x[0] == _NAT else x[0] * (x.TICK // y.TICK), y[0]


def _is_date(value: Any) -> bool:
    return not _is_number(value) and value.IS_DATE


def _require_durations(x: Any, y: Any) -> None:
    if _is_date(x) or _is_date(y):
        raise TypeError("this operation takes durations, and not dates; subtract a date first")


def _counts(x: Any, y: Any) -> tuple[bool, Any, Any]:
    """For a comparison: whether neither is NaT, and both counts."""
    if _is_date(x) != _is_date(y):
        raise TypeError("a date can be compared only with another date")
    _, first, second = _in_one_unit(x, y)
    return first != _NAT and second != _NAT, first, second


def _whole(count: Any) -> Any:
    return np.int64(count) if abs(count) < 2.0**63 else _NAT


class Time:
    """NumPy's arithmetic. Item 0 is the count of units."""

    IS_DATE: bool
    FAMILY: int
    TICK: int
    DATE: Any
    DURATION: Any

    def __add__(self: Any, other: Any) -> Any:
        if _is_date(self) and _is_date(other):
            raise TypeError("two dates cannot be added")
        unit, x, y = _in_one_unit(self, other)
        total = _NAT if x == _NAT or y == _NAT else x + y
        return unit.DATE(total) if _is_date(self) or _is_date(other) else unit.DURATION(total)

    def __sub__(self: Any, other: Any) -> Any:
        if _is_date(other) and not _is_date(self):
            raise TypeError("a date cannot be subtracted from a duration")
        unit, x, y = _in_one_unit(self, other)
        rest = _NAT if x == _NAT or y == _NAT else x - y
        return unit.DATE(rest) if _is_date(self) != _is_date(other) else unit.DURATION(rest)

    def __rsub__(self: Any, other: Any) -> Any:
        return -self + other

    def __neg__(self: Any) -> Any:
        _require_durations(self, 0)
        return self.DURATION(-self[0])

    def __abs__(self: Any) -> Any:
        _require_durations(self, 0)
        return self.DURATION(abs(self[0]))

    def __mul__(self: Any, factor: Any) -> Any:
        _require_durations(self, 0)
        if isinstance(factor, int):
            return self.DURATION(_NAT if self[0] == _NAT else self[0] * np.int64(factor))
        return self.DURATION(_NAT if self[0] == _NAT else _whole(self[0] * np.float64(factor)))

    def __truediv__(self: Any, other: Any) -> Any:
        _require_durations(self, other)
        if not _is_number(other):
            _, x, y = _in_one_unit(self, other)
            return np.float64(math.nan) if x == _NAT or y == _NAT else np.float64(x) / np.float64(y)
        if self[0] == _NAT or other == 0:
            return self.DURATION(_NAT)
        if isinstance(other, int):
            size = abs(self[0]) // abs(np.int64(other))
            return self.DURATION(size if (self[0] < 0) == (other < 0) else -size)
        return self.DURATION(_whole(self[0] / np.float64(other)))

    def __floordiv__(self: Any, other: Any) -> Any:
        if _is_number(other):
            return self / other
        _require_durations(self, other)
        _, x, y = _in_one_unit(self, other)
        return np.int64(0) if x == _NAT or y == _NAT or y == 0 else x // y

    def __mod__(self: Any, other: Any) -> Any:
        _require_durations(self, other)
        unit, x, y = _in_one_unit(self, other)
        return unit.DURATION(_NAT if x == _NAT or y == _NAT or y == 0 else x % y)

    def __eq__(self, other: Any) -> Any:
        known, x, y = _counts(self, other)
        return known and x == y

    def __lt__(self, other: Any) -> Any:
        known, x, y = _counts(self, other)
        return known and x < y

    def __le__(self, other: Any) -> Any:
        known, x, y = _counts(self, other)
        return known and x <= y

    def __gt__(self, other: Any) -> Any:
        known, x, y = _counts(self, other)
        return known and x > y

    def __ge__(self, other: Any) -> Any:
        known, x, y = _counts(self, other)
        return known and x >= y

    def __bool__(self: Any) -> Any:
        return self[0] != 0

    def astype(self: Any, number_type: Any) -> Any:
        return number_type(self[0]).real  # Only a number has that, so another unit is refused.

    __radd__, __rmul__ = __add__, __mul__


@functools.cache
def class_of(dtype: np.dtype[Any]) -> type[Time]:
    """The class whose methods kernels call."""
    unit, count = np.datetime_data(dtype)
    family = next((place for place, units in enumerate(_FAMILIES) if unit in units), None)
    if family is None:
        raise TypeError(f"{dtype} has no unit; give it one, and make such values outside the kernel")
    members = {"IS_DATE": dtype.kind == "M", "FAMILY": family, "TICK": _FAMILIES[family][unit] * count}
    kinds = {"DATE": np.dtype(f"M8[{count}{unit}]"), "DURATION": np.dtype(f"m8[{count}{unit}]")}
    return type(str(dtype), (Time,), members | kinds)
