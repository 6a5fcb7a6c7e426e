"""Keeps a function parallel that is associative except at NaN or infinity, as most that compare floats are."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ... import _core, _types
from ..._core import CudaArray
from ..._kernels import intrinsics as cuda
from .associativity import Regrouping, dtype_of, numbers_in, regrouping
from .operands import empty


class Order(NamedTuple):
    """How to combine some items: as a tree, in order, or the first and then perhaps the second."""

    as_tree: bool
    screen: Any = None  # In the tree, each thread first calls it with its run, and whether nothing precedes that.
    has_failed: CudaArray | None = None  # Where the screen notes that the tree's result will not do.

    @property
    def in_order(self) -> bool:
        return not self.as_tree or self.has_failed is not None


def order_for(f: Any, items: CudaArray, total: _types.Element, initial: Any) -> Order:
    verdict = regrouping(f, items._element, total)
    if verdict is Regrouping.ALWAYS:
        return Order(True)
    if verdict is Regrouping.WITHOUT_NANS and (f is min or f is max):
        return Order(True, _without_later_nans(math.inf if f is min else -math.inf))
    if verdict is Regrouping.NEVER or (isinstance(initial, float | np.floating) and math.isnan(initial)):
        return Order(False)
    has_failed = empty(1, _types.int32, items)
    _core.fill_bytes(has_failed, 0, None)
    is_unfit = _unfit_test(items._element, verdict)

    def screen(tile: Any, begin: int, count: int, is_first: bool) -> None:
        found = False
        for k in range(count):
            found |= is_unfit(tile[begin + k])
        if found:
            cuda.atomic.max(has_failed, 0, 1)

    return Order(True, screen, has_failed)


@functools.cache
def _without_later_nans(neutral: float) -> Any:
    """Python's `min` and `max` keep a NaN only if it comes first, which in a run only the first item does."""

    def screen(tile: Any, begin: int, count: int, is_first: bool) -> None:
        if tile[begin] != tile[begin] and not is_first:
            tile[begin] = neutral

    return screen


@functools.lru_cache(maxsize=1024)
def _unfit_test(element: _types.Element, verdict: Regrouping) -> Any:
    """A device function that tells whether any float in an item is of the kind that spoils the regrouping."""
    test = (lambda x: x != x) if verdict is Regrouping.WITHOUT_NANS else (lambda x: not np.isfinite(x))
    floats = [keys for keys, number in numbers_in(dtype_of(element)) if number.kind in "fc"]
    return functools.reduce(_either, (functools.reduce(_of_part, reversed(keys), test) for keys in floats))


def _of_part(test: Any, key: str | int) -> Any:
    return lambda item: test(item[key])


def _either(first: Any, second: Any) -> Any:
    return lambda item: first(item) or second(item)
