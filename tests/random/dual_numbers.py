"""Forward-mode differentiation in plain Python: a reference that shares nothing with the compiler's reverse mode."""

import math
from types import SimpleNamespace

import numpy as np


class TooClose(Exception):
    """Rounding could change a comparison, or has been magnified too far for the results to be compared."""


class Dual:
    """A number, and its slope in each of the inputs."""

    __array_ufunc__ = None

    def __init__(self, value, slopes=0.0):
        if not abs(value) < 1e6 or np.abs(slopes).max() > 1e7:
            raise TooClose
        self.value, self.slopes = value, slopes

    def __add__(self, other):
        other = lift(other)
        return Dual(self.value + other.value, self.slopes + other.slopes)

    def __mul__(self, other):
        other = lift(other)
        return Dual(self.value * other.value, self.slopes * other.value + self.value * other.slopes)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * lift(other) ** -1

    def __rtruediv__(self, other):
        return self**-1 * other

    def __pow__(self, power):
        return Dual(self.value**power, power * self.value ** (power - 1) * self.slopes)

    def __abs__(self):
        return -self if self < 0 else self

    def _gap(self, other):
        other = lift(other)
        gap = self.value - other.value
        if abs(gap) < 1e-7 and (gap != 0 or np.any(self.slopes != other.slopes)):
            raise TooClose
        return gap

    def __lt__(self, other):
        return self._gap(other) < 0

    def __gt__(self, other):
        return self._gap(other) > 0


def lift(number):
    return number if isinstance(number, Dual) else Dual(float(number))


def _function(value, slope):
    return lambda x: Dual(value(lift(x).value), slope(lift(x).value) * lift(x).slopes)


def _add_atomically(array, index, value):
    array[index] += value


# What the kernels' modules become.
MATH = SimpleNamespace(
    sin=_function(math.sin, math.cos),
    cos=_function(math.cos, lambda x: -math.sin(x)),
    tanh=_function(math.tanh, lambda x: 1 - math.tanh(x) ** 2),
    atan=_function(math.atan, lambda x: 1 / (1 + x * x)),
    exp=_function(math.exp, math.exp),
    log=_function(math.log, lambda x: 1 / x),
    sqrt=_function(math.sqrt, lambda x: 0.5 / math.sqrt(x)),
)
CUDA = SimpleNamespace(
    local=SimpleNamespace(array=lambda count, _: np.full(count, 0.0, object)),
    atomic=SimpleNamespace(add=_add_atomically),
)


def variables(arrays):
    """Object arrays like these, in which each element is an input of its own."""
    units = iter(np.eye(sum(array.size for array in arrays)))
    return [np.array([Dual(float(x), next(units)) for x in array.flat]).reshape(array.shape) for array in arrays]
