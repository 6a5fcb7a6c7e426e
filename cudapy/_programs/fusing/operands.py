"""Calls a function of one item in a kernel: how it takes its arguments, and when it must run."""

from __future__ import annotations

import copy
import functools
import zlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ... import _types
from ..._arrays.conversion import asarray
from ..._core import CudaArray
from ..._types import ScalarType
from ..generated import kernel_from
from ..ops import eager, graph
from ..ops.graph import Node
from ..primitives.captures import Captures
from ..primitives.kernels import note_type
from . import effects
from .refusals import refuse
from .sequences import Zipped, holds_numbers
from .tracing import Items, Trace, Traced

_PYTHONS_TYPES = _types.bool_, _types.int64, _types.uint64, _types.float64, _types.complex128


class Operands:
    """The parameters of a function of one item, with the node of each argument and a value of its type."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.names: list[str] = []
        self.nodes: list[Node] = []
        self.samples: list[Any] = []
        self._copies: list[Any] = []  # Those of host data, in which a change would be lost.
        self._has_python_ints = self._has_numpy_ints = False
        self._has_numpy = False  # Some number may be NumPy's.

    def items_of(self, element: Any, *, is_pythons: bool = False, is_tuple: bool = False) -> Items:
        """What results of this type are. `is_pythons` says that they are Python's numbers, whatever they come of."""
        return Items(
            element in _PYTHONS_TYPES and (is_pythons or not self._has_numpy),
            # Beside a 64-bit array, Python's ints would share its wrapping.
            element is _types.int64 and self._has_python_ints and not self._has_numpy_ints,
            frozenset([1] if is_tuple else []),
        )

    def _add(self, node: Node, sample: Any, name: str | None) -> str:
        self.names.append(name or f"_a{len(self.names)}")
        self.nodes.append(node)
        self.samples.append(sample)
        return self.names[-1]

    def _note(self, array: Any, items: Items) -> bool:
        """Says whether it holds Python's ints."""
        is_wide = array._element is _types.int64 or array._element is _types.uint64
        self._has_numpy |= not items.are_pythons
        self._has_python_ints |= is_wide and items.are_exact_ints
        self._has_numpy_ints |= is_wide and not items.are_exact_ints
        return is_wide and items.are_exact_ints

    def element(self, node: Node, name: str | None = None) -> str:
        return self._add(node, _zero(node.type), name)

    def whole(self, value: Any, name: str | None = None) -> str:
        if isinstance(value, Traced | CudaArray) and value.ndim == 0 and isinstance(value._element, ScalarType):
            self._has_numpy = True
            return self.element(self.trace.node(value), name)
        if isinstance(value, Traced | CudaArray):
            self._note(value, value._items if isinstance(value, Traced) else Items())
            real = value._as_operand() if isinstance(value, Traced) else value
            is_copy = isinstance(real, list)
        elif isinstance(value, np.ndarray):
            real, is_copy = eager.on_device(value, self.trace.device), True
            self._has_numpy = True
            self._has_numpy_ints |= value.dtype.kind in "iu" and value.itemsize == 8
        else:
            real, is_copy = self.trace.real(value), isinstance(value, list)
            self._has_numpy |= _is_numpys(real)
            if isinstance(real, list):
                real = self._of_list(real) if holds_numbers(real) else tuple(real)
        if is_copy and not isinstance(real, tuple):
            self._copies.append(real)
        return self._add(graph.argument(self.trace.slot(real)), real, name)

    def _of_list(self, items: list[Any]) -> Any:
        """As it is now. To a kernel only a list's ints are Python's."""
        array = asarray(items)
        return copy.deepcopy(items) if self._note(array, Items(True, True)) else array

    def item(self, sequence: Any, index: str, length: int | None) -> str:
        """The text of an item. Given the kernel's length, a pending array of that length is computed in the kernel."""
        if isinstance(sequence, Zipped):
            return f"({''.join(self.item(part, index, length) + ', ' for part in sequence.parts)})"
        if isinstance(sequence, range):
            self._has_python_ints = True
            start = f"{self.whole(sequence.start)} + " if sequence.start else ""
            return f"({start}{index}{f' * {self.whole(sequence.step)}' if sequence.step != 1 else ''})"
        if isinstance(sequence, Traced) and sequence.shape == (length,) and isinstance(sequence._element, ScalarType):
            name = self.element(self.trace.node(sequence))
            return f"int({name})" if self._note(sequence, sequence._items) else name
        return f"{self.whole(list(sequence) if isinstance(sequence, tuple) else sequence)}[{index}]"

    def call(
        self,
        function: Callable[..., Any],
        arguments: str,
        shape: graph.Shape,
        indices: Sequence[Node],
        *,
        may_change_arrays: bool = False,
    ) -> Any:
        """The node of `function(arguments)`, or a tuple of nodes. The arguments may use `_i0` and so on."""
        own, counters = ["_f", *self.names], [f"_i{k}" for k in range(len(indices))]
        names = ", ".join([*own, *counters])
        # The comment gives each function kernels of its own: one for all would run out of specialisations.
        code = getattr(function, "__code__", None)
        text = f"_f({arguments}  # {zlib.crc32(code.co_code + repr(code.co_names).encode()) if code else 0}\n)"
        probe = kernel_from(f"def probe(note, {names}):\n    note({text})\n", checked=True)
        samples = note_type, function, *self.samples, *[0] * len(indices)
        element = probe._noted_type(*samples)
        if isinstance(element, tuple) and not element:
            element = _types.bool_  # The function can only fault.

        copies = set(map(id, self._copies))
        captures = Captures(sample for sample in samples[1:] if id(sample) not in copies)
        self._has_numpy_ints |= any(
            array._element in (_types.int64, _types.uint64) and not any(array is each for each in self.samples)
            for array in captures.arrays
        )
        self._has_numpy = self._has_numpy or self._captures_numpy(captures)
        has_effects = captures.may_store and self._changes_arrays(probe, samples, captures)
        if has_effects and not may_change_arrays:
            refuse(
                "this changes an array, which only a list comprehension over arrays with one `for` and no `if` may do",
                "move the condition into the helper, or write a kernel",
            )
        if has_effects:
            self.trace.before_effect()
            self.trace.flush()

        slot = self.trace.slot(function)
        nodes = graph.argument(slot), *self.nodes, *indices
        # An index that was listed in an array is still Python's int.
        values = [*(f"{{{k}}}" for k in range(len(own))), *(f"int({{{k}}})" for k in range(len(own), len(nodes)))]
        template = f"(lambda {names}: {text})({', '.join(values)})"
        if isinstance(element, tuple):
            whole = graph.formula(template, tuple, *nodes, shape=shape, checked=True)
            results = tuple(graph.formula(exactly(f"{{0}}[{k}]", each), each, whole) for k, each in enumerate(element))
        else:
            results = (graph.formula(exactly(template, element), element, *nodes, shape=shape, checked=True),)
        reads_traced = any(isinstance(array, Traced) for array in captures.arrays)
        can_wait = captures.is_whole and not (captures.containers or reads_traced)
        if has_effects or self.trace.guards or not can_wait or any(map(self.trace.may_change_unseen, captures.arrays)):
            arrays = self.trace.run(tuple(map(graph.serial, results)) if has_effects else results)
            results = tuple(map(self.trace.node, arrays))
        else:
            self.trace.watch(slot, results[0], captures)
        return results if isinstance(element, tuple) else results[0]

    def _captures_numpy(self, captures: Captures) -> bool:
        """Apart from the operands, which are noted as they are added."""
        operands = set(map(id, self.samples))
        found = (*captures.arrays, *captures.containers, *captures.records, *captures.constants)
        own = [each for each in found if id(each) not in operands]
        return any(map(_is_numpys, [*own, *(value for *_, value in captures._reads)]))

    def _changes_arrays(self, probe: Any, samples: tuple[Any, ...], captures: Captures) -> bool:
        arrays = [array for array in captures.arrays if type(array) is CudaArray]
        if not effects.writes(
            probe, samples, captures, [*arrays, *captures.containers, *captures.records, *self._copies]
        ):
            return False
        on_host = [*self._copies, *filter(self.trace.host_arguments.holds, arrays)]
        if effects.writes(probe, samples, captures, on_host):
            refuse("a comprehension in a fused function cannot change an array on the host", "make it a CudaArray")
        return True


def _is_numpys(value: Any) -> bool:
    """Whether it holds or makes NumPy's numbers. A list is judged by its first item."""
    if isinstance(value, list | tuple):
        return any(map(_is_numpys, value[:1]))
    if isinstance(value, Traced):
        return not value._items.are_pythons
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", type(value).__module__)
    return str(home).startswith(("numpy", "cudapy")) or hasattr(type(value), "_struct_dtype")


@functools.cache
def _zero(element: ScalarType) -> Any:
    return element(0)


def exactly(text: str, element: Any) -> str:
    """A node's cast would let Python's int wrap. A comparison needs all its bits, so it is checked."""
    return f"max({text}, -2**63)" if element is _types.int64 else text
