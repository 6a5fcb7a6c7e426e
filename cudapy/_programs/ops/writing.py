"""Writes kernels, and the host function that allocates their results and launches them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ... import _core
from ..._arrays.host_memory import contiguous_steps
from ..generated import kernel_from
from .graph import Kind, Node, Shape, in_order


class Stored(NamedTuple):
    """An array in the host function."""

    name: str
    type: Any
    shape: Shape
    steps: Shape


class Host:
    """A straight line of Python that takes the slots' values. Everything that layouts decide is a constant in it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.stored: dict[Node, Stored] = {}
        self._lines: list[str] = []
        self._names: dict[str, Any] = {"empty": _core.empty, "view": _core.view, "device": device}

    def constant(self, value: Any) -> str:
        name = f"c{len(self._names)}"
        self._names[name] = value
        return name

    def allocate(self, element: Any, shape: Shape) -> Stored:
        name = f"t{len(self._lines)}"
        self._lines.append(f"{name} = empty({shape}, {self.constant(element)}, device, None)")
        return Stored(name, element, shape, tuple(contiguous_steps(shape)))

    def allocate_in_fortran_order(self, element: Any, shape: Shape) -> Stored:
        transposed = self.allocate(element, shape[::-1])
        self._lines[-1] += ".T"
        return transposed._replace(shape=shape, steps=transposed.steps[::-1])

    def value_of(self, argument: Node) -> str:
        value = f"values[{argument.slot}]"
        return f"{self.constant(argument.prepare)}({value})" if argument.prepare else value

    def array_of(self, node: Node) -> Stored | None:
        if node.kind is Kind.ARRAY:
            return Stored(f"values[{node.slot}]", node.type, node.shape, node.steps)
        return self.stored.get(node)

    def view(self, array: Stored, shape: Shape, steps: Shape) -> str:
        if (shape, steps) == (array.shape, array.steps):
            return array.name
        return f"view({array.name}, 0, {self.constant(array.type)}, {shape}, {steps})"

    def add(self, line: str) -> None:
        self._lines.append(line)

    def function(self, result: str) -> Callable[..., Any]:
        exec("\n    ".join(["def run(*values):", *self._lines, f"return {result}"]), self._names)
        run: Callable[..., Any] = self._names.pop("run")
        return run


class Space(NamedTuple):
    """Some axes of a shape, merged wherever every operand allows it. `steps` has those of each operand."""

    shape: Shape
    steps: list[Shape]


def stretched(shape: Shape, steps: Shape, wanted: Shape) -> Shape:
    """The steps of an array that is broadcast to a shape."""
    return (0,) * (len(wanted) - len(shape)) + tuple(step * (n != 1) for n, step in zip(shape, steps, strict=True))


def is_in_fortran_order(shape: Shape, steps: Shape) -> bool:
    """Whether it has several long axes, and the step of each is greater than that of the one before."""
    sizes = [abs(step) for extent, step in zip(shape, steps, strict=True) if extent > 1 and step]
    return len(sizes) > 1 and all(map(operator.lt, sizes, sizes[1:]))


def merge_axes(shape: Shape, axes: Iterable[int], steps: Sequence[Shape]) -> Space:
    """The result has at least one axis."""
    runs: list[tuple[int, list[int]]] = []
    for axis in axes:
        extent, here = shape[axis], [each[axis] for each in steps]
        if extent != 1:
            continues = runs and runs[-1][1] == [step * extent for step in here]
            runs.append((runs.pop()[0] * extent if continues else extent, here))
    runs = runs or [(1, [1] * len(steps))]
    return Space(tuple(n for n, _ in runs), [tuple(run[k] for _, run in runs) for k in range(len(steps))])


class Writer:
    """One kernel that computes `roots` over a shape, from leaves and from nodes that are already stored."""

    def __init__(self, host: Host, roots: Sequence[Node], shape: Shape) -> None:
        self.host = host
        self._nodes = in_order(roots, lambda node: node in host.stored)
        self._roots = roots
        self._parameters: list[str] = []
        self._arguments: list[str] = []
        # The nodes that vary along the shape by themselves, with their steps.
        self.sources: dict[Node, Shape] = {}
        for node in self._nodes:
            if (array := host.array_of(node)) or node.kind is Kind.POSITION:
                self.sources[node] = stretched(node.shape, array.steps if array else node.steps, shape)

    def parameter(self, argument: object) -> str:
        """`argument` is an integer, or an expression of the host function."""
        self._arguments.append(str(argument))
        self._parameters.append(f"p{len(self._parameters)}")
        return self._parameters[-1]

    def split(self, flat: str, extents: Shape, prefix: str) -> tuple[list[str], list[str]]:
        """The lines that turn a position in C order into indices, and the names of those."""
        names = [f"{prefix}{axis}" for axis in range(len(extents))]
        lines = [f"{names[0]} = {flat}"] if names else []
        for name, extent in zip(names[:0:-1], extents[:0:-1], strict=True):
            lines.append(f"{names[0]}, {name} = divmod({names[0]}, {self.parameter(extent)})")
        return lines, names

    def spread(self, extents: Shape, threads: Sequence[str]) -> tuple[list[str], list[str], list[int]]:
        """Gives the last axes a thread index each, and the last index to all the others. Also gives the launch."""
        shared = max(len(extents) - len(threads), 0) + 1
        own = extents[shared:]
        lines, names = self.split(threads[len(own)], extents[:shared], "i")
        return lines, [*names, *reversed(threads[: len(own)])], [*reversed(own), math.prod(extents[:shared])]

    def compute(self, space: Space, indices: Sequence[str]) -> tuple[list[str], list[str]]:
        """The lines that compute the roots at one place, and the names of their values."""
        steps = dict(zip(self.sources, space.steps, strict=False))
        names: dict[Node, str] = {}
        lines: list[str] = []
        for node in self._nodes:
            if array := self.host.array_of(node):
                text = f"{self.parameter(self.host.view(array, space.shape, steps[node]))}[{', '.join(indices)}]"
            elif node.kind is Kind.POSITION:
                terms = [(index, step) for index, step in zip(indices, steps[node], strict=True) if step]
                text = " + ".join(i if step == 1 else f"{i} * {self.parameter(step)}" for i, step in terms) or "0"
            elif node.kind is Kind.ARGUMENT:
                names[node] = self.parameter(self.host.value_of(node))
                continue
            else:
                text = node.text.format(*(names[operand] for operand in node.operands))
            names[node] = f"v{len(lines)}"
            lines.append(text if node.kind is Kind.STATEMENT else f"{names[node]} = {text}")
        return lines, [names[root] for root in self._roots]

    def launch(self, name: str, lines: Iterable[str], threads: Sequence[int], *, regroup: bool = False) -> None:
        text = "\n    ".join([f"def {name}({', '.join(self._parameters)}):", *lines]) + "\n"
        checked = any(node.checked and node not in self.host.stored for node in self._nodes)
        launcher = kernel_from(text, checked=checked, regroup=regroup)(tuple(threads))
        self.host.add(f"{self.host.constant(launcher)}({', '.join(self._arguments)})")


def write_elementwise(host: Host, roots: Sequence[Node], targets: Sequence[Stored], shape: Shape) -> None:
    """Stores each root in its target. Roots past the last target are statements."""
    if 0 in shape:
        for node in in_order(roots, lambda _: False):
            if node.prepare:  # A number that does not fit is still an error.
                host.add(host.value_of(node))
        return
    writer = Writer(host, roots, shape)
    is_serial = any(root.is_serial for root in roots)
    # Neighbouring threads store neighbouring elements.
    is_fortran = targets and not is_serial and all(is_in_fortran_order(shape, each.steps) for each in targets)
    axes = range(len(shape))[:: -1 if is_fortran else 1]
    space = merge_axes(shape, axes, [*writer.sources.values(), *(target.steps for target in targets)])
    lines, indices, threads = writer.spread(space.shape, ("place",) if is_serial else ("idx", "idy", "idz"))
    body, values = writer.compute(space, indices)
    for target, steps, value in zip(targets, space.steps[len(writer.sources) :], values, strict=False):
        body.append(f"{writer.parameter(host.view(target, space.shape, steps))}[{', '.join(indices)}] = {value}")
    lines += body
    if is_serial:
        lines, threads = [f"for place in range({writer.parameter(threads[0])}):", *(f"    {x}" for x in lines)], [1]
    writer.launch("elementwise", lines, threads)
