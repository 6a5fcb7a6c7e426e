"""What a comprehension or `map` runs over, and how a kernel takes an item of it."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _types
from .._core import CudaArray
from .._generated import kernel_from
from .._ops import eager, graph, ufuncs
from .._ops.graph import Node
from .._primitives.kernels import note_type
from .._types import ScalarType
from .tracing import SHORT, Trace, Traced


class Zipped:
    """The result of `zip` or `enumerate` on arrays."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return min(map(len, self.parts))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.parts, strict=False)


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(v, eager.NUMBERS) or _holds_numbers(v) for v in value)


def is_array(value: Any) -> bool:
    """Whether kernels, and not Python, should run over it."""
    if isinstance(value, list):
        return len(value) > SHORT and _holds_numbers(value)
    return isinstance(value, Traced | Zipped | CudaArray | range) or (type(value) is np.ndarray and value.dtype != "O")


def can_be_array(value: Any) -> bool:
    return is_array(value) or _holds_numbers(value)


def holds_arrays(value: Any) -> bool:
    if isinstance(value, Zipped):
        return any(map(holds_arrays, value.parts))
    return isinstance(value, Traced | CudaArray)


def from_python(items: Any) -> CudaArray:
    """Python's numbers keep their 64 bits."""
    element = CudaArray(items)._element
    return CudaArray(items, {"int32": np.int64, "float32": float, "complex64": complex}.get(str(element), element))


class Operands:
    """The parameters of a function of one item, with the node of each argument and a value of its type."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.names: list[str] = []
        self.nodes: list[Node] = []
        self.samples: list[Any] = []

    def _add(self, node: Node, sample: Any, name: str | None) -> str:
        self.names.append(name or f"_a{len(self.names)}")
        self.nodes.append(node)
        self.samples.append(sample)
        return self.names[-1]

    def element(self, node: Node, name: str | None = None) -> str:
        return self._add(node, node.type(0), name)

    def whole(self, value: Any, name: str | None = None) -> str:
        if isinstance(value, Traced | CudaArray) and value.ndim == 0 and isinstance(value._element, ScalarType):
            return self.element(self.trace.node(value), name)
        value = eager.on_device(value, self.trace.device) if isinstance(value, np.ndarray) else self.trace.real(value)
        if isinstance(value, list):
            value = from_python(value) if _holds_numbers(value) else tuple(value)
        return self._add(graph.argument(self.trace.slot(value)), value, name)

    def item(self, sequence: Any, index: str, length: int | None) -> str:
        """The text of an item. Given the kernel's length, a pending array of that length is computed in the kernel."""
        if isinstance(sequence, Zipped):
            return f"({''.join(self.item(part, index, length) + ', ' for part in sequence.parts)})"
        if isinstance(sequence, range):
            start = f"{self.whole(sequence.start)} + " if sequence.start else ""
            return f"({start}{index}{f' * {self.whole(sequence.step)}' if sequence.step != 1 else ''})"
        if isinstance(sequence, Traced) and sequence.shape == (length,) and isinstance(sequence._element, ScalarType):
            return self.element(self.trace.node(sequence))
        return f"{self.whole(list(sequence) if isinstance(sequence, tuple) else sequence)}[{index}]"

    def call(self, function: Callable[..., Any], arguments: str, shape: graph.Shape, indices: Sequence[Node]) -> Any:
        """The node of `function(arguments)`, or a tuple of nodes. The arguments may use `_i0` and so on."""
        names = ["_f", *self.names, *(f"_i{k}" for k in range(len(indices)))]
        # The comment gives each function kernels of its own: one for all would run out of specialisations.
        code = getattr(function, "__code__", None)
        text = f"_f({arguments}  # {zlib.crc32(code.co_code + repr(code.co_names).encode()) if code else 0}\n)"
        probe = kernel_from(f"def probe(note, {', '.join(names)}):\n    note({text})\n", checked=True)
        element = probe._noted_type(note_type, function, *self.samples, *[np.int64(0)] * len(indices))
        if isinstance(element, tuple) and not element:
            element = _types.bool_  # The function can only fault.
        nodes = graph.argument(self.trace.slot(function)), *self.nodes, *indices
        template = f"(lambda {', '.join(names)}: {text})({', '.join(f'{{{k}}}' for k in range(len(names)))})"
        if not isinstance(element, tuple):
            return graph.formula(template, element, *nodes, shape=shape, checked=True)
        whole = graph.formula(template, tuple, *nodes, shape=shape, checked=True)
        return tuple(graph.formula(f"{{0}}[{k}]", each, whole) for k, each in enumerate(element))


def stacked(trace: Trace, parts: Sequence[Any], axis: int) -> Traced:
    """Arrays or numbers of one shape as one array, along a new first (0) or last (-1) axis."""
    nodes = [trace.node(part) for part in parts]
    element, shape = ufuncs.common_type(*nodes), nodes[0].shape
    values = [trace.defer(graph.convert(node, element)) for node in nodes]
    trace.compute(values)
    result = CudaArray.allocate((*shape, len(parts)) if axis else (len(parts), *shape), element)
    for k, value in enumerate(values):
        result[(..., k) if axis else (k, ...)] = value._computed()
    return Traced(trace, None, result)


def computing_type(element: Any) -> Any:
    """The type in which a kernel computes with an element."""
    if graph.kind_of(element) in "fc":
        return _types.float32 if element.itemsize == 2 else element
    return element if element is _types.uint64 else _types.int64
