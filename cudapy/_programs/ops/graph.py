"""The nodes of an array expression.

A node holds no data: a leaf names a slot in the list of values that a plan is run with. Nodes are compared by identity
and made by cached functions, so the same expression on arrays of the same layouts is the same node, and finds its plan.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ... import _types
from ..._arrays.host_memory import contiguous_steps
from ..._core import CudaArray
from ..._types import ScalarType

Shape: TypeAlias = tuple[int, ...]

CACHE_SIZE = 1 << 14
cached = functools.lru_cache(maxsize=CACHE_SIZE)

_WEAK_TYPES = {int: _types.int64, float: _types.float64, complex: _types.complex128}


class Kind(enum.Enum):
    ARRAY = enum.auto()  # The elements of the array in `slot`, which lie `steps` apart.
    ARGUMENT = enum.auto()  # The value in `slot` as a whole, passed through `prepare`.
    POSITION = enum.auto()  # The sum of each index times its step.
    FORMULA = enum.auto()  # `text` is an expression, with {0} and so on for the operands.
    STATEMENT = enum.auto()  # The same, but it has an effect and no value.
    REDUCTION = enum.auto()  # `text` names it, and it removes `axes` from its operand.


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    kind: Kind
    type: Any  # A ScalarType, unless the values are records or not numbers at all.
    shape: Shape = ()
    operands: tuple[Node, ...] = ()
    text: str = ""
    slot: int = -1
    steps: Shape = ()
    axes: Shape = ()
    weak: Any = None  # The class of a Python number that has not yet taken a type.
    prepare: Callable[[Any], Any] | None = None
    checked: bool = False  # It can fault.
    is_serial: bool = False  # It changes arrays, so one thread computes its elements in order.


def kind_of(element: ScalarType) -> str:
    """NumPy's letter for the kind of a number type."""
    return "f" if element is _types.bfloat16 else element._storage.kind


@cached
def array(slot: int, element: Any, shape: Shape, steps: Shape, weak: Any = None) -> Node:
    return Node(Kind.ARRAY, element, shape, slot=slot, steps=steps, weak=weak)


@cached
def argument(slot: int, element: Any = None, prepare: Callable[[Any], Any] | None = None) -> Node:
    return Node(Kind.ARGUMENT, element, slot=slot, prepare=prepare)


@cached
def _number(slot: int, cls: type) -> Node:
    if issubclass(cls, np.generic | bool):
        return argument(slot, _types.element_of_dtype(np.dtype(cls)))
    weak = next(base for base in _WEAK_TYPES if issubclass(cls, base))
    return Node(Kind.ARGUMENT, _WEAK_TYPES[weak], slot=slot, weak=weak)


def leaf(slot: int, value: Any) -> Node:
    """Of a device array or a number."""
    if type(value) is CudaArray:
        if value._is_python_float and not value.ndim:
            return array(slot, value._element, (), (), float)
        return array(slot, value._element, value.shape, value._steps)
    cls: type = type(value)
    return _number(slot, cls)


@cached
def position(shape: Shape, axis: int) -> Node:
    """The index along one axis."""
    return Node(Kind.POSITION, _types.int64, shape, steps=tuple(int(k == axis) for k in range(len(shape))))


@cached
def counter(shape: Shape) -> Node:
    """The place of each element in C order."""
    return Node(Kind.POSITION, _types.int64, shape, steps=contiguous_steps(shape))


@cached
def formula(text: str, element: Any, *operands: Node, shape: Shape = (), checked: bool = False) -> Node:
    """Its value is rounded or wrapped to `element`. With an `element` of None, it is a statement."""
    shape = broadcast_shapes([shape, *(operand.shape for operand in operands)])
    if isinstance(element, ScalarType):
        text = f"{cast_name(element)}({text})"
    return Node(Kind.STATEMENT if element is None else Kind.FORMULA, element, shape, operands, text, checked=checked)


@cached
def serial(node: Node) -> Node:
    return replace(node, is_serial=True)


def cast_name(element: ScalarType) -> str:
    return "cp.bool_" if element is _types.bool_ else f"cp.{element.name}"


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    distinct = [shape for shape in dict.fromkeys(shapes) if shape]
    if len(distinct) <= 1:
        return distinct[0] if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " ".join(map(str, distinct))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None


def require_numbers(node: Node) -> ScalarType:
    if not isinstance(node.type, ScalarType):
        raise TypeError("this needs numbers, and the array holds records; take a field, as in `array['x']`")
    return node.type


@cached
def convert(node: Node, element: ScalarType) -> Node:
    """A Python number is converted on the host, where one that does not fit raises OverflowError."""
    if node.weak and node.kind is Kind.ARGUMENT:
        prepare: Any = element if element is _types.bfloat16 else element._storage.type
        return argument(node.slot, element, prepare)
    if node.type is element:
        return node
    source, target = kind_of(require_numbers(node)), kind_of(element)
    value = "{0}.real" if source == "c" and target not in "cb" else "{0}"
    return formula(_truncated(value, element) if source in "fc" and target in "iu" else value, element, node)


def _truncated(value: str, element: ScalarType) -> str:
    """A float as an integer. Like NumPy's cast it never raises: NaN and what is far out of range give the least int."""
    bits = 64 if element.itemsize == 8 or element is _types.uint32 else 32
    signed = (
        f"cp.int{bits}({value}) if abs({value}) < {2.0 ** (bits - 1)} else cp.int{bits}(-{2 ** (bits - 1) - 1} - 1)"
    )
    if element is _types.uint64:
        return f"cp.uint64({value}) if 0 <= {value} < {2.0**64} else cp.uint64({signed})"
    return signed


@cached
def slots_of(roots: tuple[Node, ...]) -> frozenset[int]:
    return frozenset(node.slot for node in in_order(roots, lambda _: False) if node.slot >= 0)


def in_order(roots: Iterable[Node], stops_at: Callable[[Node], bool]) -> list[Node]:
    """The nodes that the roots need, each after its operands. It does not recurse, since a chain can be long."""
    done: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, is_ready = stack.pop()
        if is_ready or stops_at(node):
            done[node] = None
        elif node not in done:
            stack += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return list(done)
