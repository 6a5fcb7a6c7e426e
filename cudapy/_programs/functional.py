"""The functional primitives, the trapezoid rule and linear algebra. What does the work is imported at first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import CudaArray


def map(f: Callable[..., Any], a: Any, *others: Any) -> Any:
    """An array of `f(x, ...)` for the elements at each position of one or more arrays of the same shape.

    Its dtype is that of `f`'s result. If `f` returns a tuple, the result is a tuple of arrays. A function that takes
    only rows, and not single elements, is given the rows of a ragged or many-dimensional array.
    """
    from .primitives import mapping

    return mapping.map_arrays(f, (a, *others))


def zipWith(f: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """An array of `f(x, y)` for the elements at each position of two arrays: the same as `map(f, a, b)`."""
    return map(f, a, b)


def reduce(f: Callable[[Any, Any], Any], a: Any, initial: Any = None) -> CudaArray:
    """Combines `initial`, if given, and the elements of a one-dimensional array, into an array with no dimensions.

    An associative `f` runs in parallel, and any other in order. An empty array needs `initial`.
    """
    from .primitives import reduction

    return reduction.reduce(f, a, initial)


def scan(f: Callable[[Any, Any], Any], a: Any, initial: Any = None, *, exclusive: bool = False) -> CudaArray:
    """The running totals of a one-dimensional array under `f`, with the array's length and dtype.

    Item i combines `initial`, if given, and `a[:i + 1]`. With `exclusive=True` it combines `initial` and `a[:i]`.
    An associative `f` runs in parallel, and any other in order.
    """
    from .primitives import scanning

    return scanning.scan(f, a, initial, exclusive)


def filter(f: Callable[[Any], Any], a: Any) -> CudaArray:
    """The elements of a one-dimensional array for which `f` is true, in order. Waits, to learn how many they are."""
    from .primitives import selection

    return selection.filter_array(f, a)


def trapz(y: Any, dx: float = 1) -> CudaArray:
    """The integral along the last axis of samples that lie `dx` apart, by the trapezoid rule."""
    from .linalg import trapezoids

    return trapezoids.trapz(y, dx)


def trapz2d(z: Any, dx: float = 1, dy: float = 1) -> CudaArray:
    """The integral of a two-dimensional grid of samples that lie `dx` and `dy` apart, by the trapezoid rule."""
    from .linalg import trapezoids

    return trapezoids.trapz2d(z, dx, dy)


def dot(a: Any, b: Any) -> CudaArray:
    """As `np.dot`: the sums of products over the last axis of `a` and the last but one, or the only one, of `b`."""
    from .linalg import products

    return products.dot(a, b)


def inv(a: Any) -> CudaArray:
    """The inverse of a square matrix, or of each in a batch. Waits, and raises `LinAlgError` if one is singular."""
    from .linalg import systems

    return systems.inv(a)


def solve(a: Any, b: Any) -> CudaArray:
    """The `x` for which `a @ x` is `b`, a vector, a matrix or a batch. Waits, and raises as `inv` does."""
    from .linalg import systems

    return systems.solve(a, b)
