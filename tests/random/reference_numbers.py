"""The kernel language's numbers as Python objects, so that CPython can run a kernel and say what it means."""

import enum
import math
import operator
import sys
from fractions import Fraction

import numpy as np


class Kind(enum.IntEnum):
    """In the order in which types join. FLOAT is Python's."""

    BOOL, INT, UINT64, FLOAT, FLOAT32, FLOAT64 = range(6)


class Unspecified(Exception):
    """The language leaves this result open, so the thread that met it cannot be compared."""


class Fusion:
    """A multiply-add may or may not be fused. `chosen` says which operand's product to fuse at each addition."""

    chosen = {}
    matters = set()  # The (addition, operand) pairs at which fusing would have changed a result.


def nearest_float32(exact):
    """Rounded once. The double in between is made odd if it is inexact, so that it cannot pass for a tie."""
    double = float(exact)
    if double != exact and np.float64(double).view(np.int64) % 2 == 0:
        double = math.nextafter(double, math.inf if exact > double else -math.inf)
    return np.float32(double)


class Number:
    def __init__(self, kind, value, factors=None):
        self.kind = kind
        self.factors = factors  # Of a float that is a product.
        if kind == Kind.BOOL:
            self.value = bool(value)
        elif kind == Kind.INT:
            self.value = (int(value) + 2**63) % 2**64 - 2**63
        elif kind == Kind.UINT64:
            self.value = int(value) % 2**64
        elif kind == Kind.FLOAT32:
            self.value = nearest_float32(value) if isinstance(value, int | Fraction) else np.float32(value)
            if isinstance(value, int) and self.value != np.float32(float(value)):
                raise Unspecified  # NumPy rounds a Python int twice, and an int64 once.
        else:
            self.value = np.float64(value)

    def to(self, kind):
        same_width = (kind == Kind.FLOAT32) == (self.kind == Kind.FLOAT32)
        return Number(kind, self.value, self.factors if same_width else None)

    def __bool__(self):
        return bool(self.value)

    def __index__(self):
        return int(self.value)

    def __neg__(self):
        factors = self.factors and (-self.factors[0], self.factors[1])
        return Number(max(self.kind, Kind.INT), -self.value, factors)

    def __abs__(self):
        return Number(max(self.kind, Kind.INT), abs(self.value))

    def __invert__(self):
        return Number(self.kind, not self.value if self.kind == Kind.BOOL else ~self.value)


def lift(value):
    """A literal, an argument or the result of `not` as a Number."""
    if isinstance(value, Number):
        return value
    if isinstance(value, bool):
        return Number(Kind.BOOL, value)
    if isinstance(value, int):
        return Number(Kind.UINT64 if value >= 2**63 else Kind.INT, value)
    return Number(Kind.FLOAT, value)


def fused(factors, addend, kind):
    if not all(map(math.isfinite, (*factors, addend))):
        return None
    exact = Fraction(float(factors[0])) * Fraction(float(factors[1])) + Fraction(float(addend))
    if abs(exact) > sys.float_info.max:
        return None
    return Number(kind, exact) if exact else Number(kind, 0.0 if addend else factors[0] * factors[1] + addend)


def add_floats(a, b, site):
    plain = Number(a.kind, a.value + b.value)
    result = plain
    for side, (product, addend) in enumerate([(a, b), (b, a)]):
        if product.factors and not math.isfinite(product.value) and all(map(math.isfinite, product.factors)):
            raise Unspecified  # The product overflows only if it is not fused.
        candidate = fused(product.factors, addend.value, a.kind) if product.factors else None
        if candidate is not None and candidate.value.tobytes() != plain.value.tobytes():
            Fusion.matters.add((site, side))
            if Fusion.chosen.get(site) == side:
                result = candidate
    return result


def float_arithmetic(op, a, b, site):
    if op in (operator.add, operator.sub):
        return add_floats(a, b if op is operator.add else -b, site)
    return Number(a.kind, op(a.value, b.value), (a.value, b.value) if op is operator.mul else None)


def integer_arithmetic(op, a, b, kind):
    if op is operator.truediv:
        if max(abs(a), abs(b)) > 2**53:
            raise Unspecified  # Whether the operands round first.
        return Number(Kind.FLOAT, np.float64(a) / np.float64(b))
    if op in (operator.floordiv, operator.mod) and kind == Kind.UINT64 and min(a, b) < 0:
        raise Unspecified
    if op in (operator.lshift, operator.rshift):
        b = min(b, 64)
    return Number(kind, op(a, b))


def arithmetic(op):
    def method(a, b):
        kind = max(a.kind, b.kind)
        if kind >= Kind.FLOAT:
            caller = sys._getframe(1)
            return float_arithmetic(op, a.to(kind), b.to(kind), (caller.f_code.co_name, caller.f_lasti))
        if op not in (operator.and_, operator.or_, operator.xor):
            kind = max(kind, Kind.INT)
        return integer_arithmetic(op, int(a.value), int(b.value), kind)

    return method


def comparison(op):
    def method(a, b):
        kind = max(a.kind, b.kind)
        if kind < Kind.FLOAT:
            return lift(op(a.value, b.value))
        if kind == Kind.FLOAT:
            return lift(op(*(x.value if x.kind < Kind.FLOAT else float(x.value) for x in (a, b))))
        return lift(bool(op(a.to(kind).value, b.to(kind).value)))

    return method


for name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():
    setattr(Number, f"__{name}__", arithmetic(getattr(operator, f"__{name}__")))
for name in "lt le gt ge eq ne".split():
    setattr(Number, f"__{name}__", comparison(getattr(operator, name)))


def to_integer(number, rounding=math.trunc):
    if number.kind < Kind.FLOAT:
        return int(number.value)
    if not abs(number.value) < 2**62:
        raise Unspecified
    return rounding(float(number.value))


def from_element(value):
    """An array's element, as a kernel computes with it."""
    kinds = {"bool": Kind.BOOL, "uint64": Kind.UINT64, "float32": Kind.FLOAT32, "float64": Kind.FLOAT64}
    return Number(kinds.get(value.dtype.name, Kind.INT), value)


def to_element(number, dtype):
    if dtype.kind not in "iu":
        return dtype.type((number.to(Kind.FLOAT32) if dtype == np.float32 else number).value)
    value, limits = to_integer(number), np.iinfo(dtype)
    if number.kind >= Kind.FLOAT and not limits.min <= value <= limits.max:
        raise Unspecified
    return dtype.type((value - limits.min) % 2**limits.bits + limits.min)
