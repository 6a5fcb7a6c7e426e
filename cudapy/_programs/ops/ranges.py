"""`arange` and `linspace`, computed on the device by the steps that NumPy takes."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ... import _types
from ..._core import CudaArray
from ..._types import ScalarType
from . import eager, graph, ufuncs
from .graph import Node, formula, kind_of


def _number(value: Any, name: str) -> Any:
    if isinstance(value, CudaArray | np.ndarray) and value.ndim == 0:
        value = (value if isinstance(value, CudaArray) else eager.on_host(value))[()]
    if not isinstance(value, eager.NUMBERS):
        raise TypeError(f"`{name}` must be a number, not a `{type(value).__name__}`")
    return value


def _progression(length: int, first: Node, step: Node) -> Any:
    steps = ufuncs.apply(np.multiply, graph.convert(graph.position((length,), 0), step.type), step)
    return ufuncs.apply(np.add, steps, first)


def _arange(length: int, element: ScalarType, first: Node, step: Node) -> Node:
    return graph.convert(_progression(length, first, step), element)


def arange(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    given = [_number(*pair) for pair in ((start, "start"), (stop, "stop"), (step, "step"))]
    element = ufuncs.number_type(np.result_type(np.intp, *map(np.asarray, given)) if dtype is None else dtype)
    start, stop, step = (value.item() if isinstance(value, np.generic) else value for value in given)
    if step == 0:
        raise ZeroDivisionError("the step of `arange` cannot be zero")
    if kind_of(element) == "b" or any(isinstance(value, complex) for value in (start, stop, step)):
        raise TypeError("`arange` takes real numbers, and cannot make bools")
    if not math.isfinite(count := (stop - start) / step):
        raise ValueError(f"`arange` cannot count from {start} to {stop} by {step}")
    length = max(math.ceil(count), int(count == 0 and stop != start and (stop > start) == (step > 0)))
    working = _types.float32 if kind_of(element) == "f" and element.itemsize == 2 else element
    ends = np.array([element(start), element(start + step)], working.dtype)
    return eager.operate((_arange, length, element), ends[0], np.diff(ends)[0])


def _linspace(length: int, element: ScalarType, first: Node, step: Node, last: Node, last_index: Node) -> Node:
    values = _progression(length, first, step)
    values = formula("{1} if {2} == {3} else {0}", values.type, values, last, graph.position((length,), 0), last_index)
    return graph.convert(ufuncs.apply(np.floor, values) if kind_of(element) in "iu" else values, element)


def linspace(start: Any, stop: Any, num: Any, endpoint: bool, dtype: Any) -> Any:
    start, stop, num = _number(start, "start"), _number(stop, "stop"), operator.index(num)
    if num < 0:
        raise ValueError(f"`num` cannot be negative, and it is {num}")
    working = np.result_type(start, stop, 1.0)
    first, last = working.type(start), working.type(stop)
    step = (last - first) / max(num - 1 if endpoint else num, 1)
    element = ufuncs.number_type(working if dtype is None else dtype)
    return eager.operate((_linspace, num, element), first, step, last, num - 1 if endpoint and num > 1 else -1)
