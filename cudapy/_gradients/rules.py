"""The gradients of the functions of arrays that are not kernels which can be differentiated. See `has_rule`.

The adjoint of a complex number has the gradients of its real and imaginary parts as its own.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays.host_memory import contiguous_steps, inverse
from .._arrays.views import broadcast
from .._core import CudaArray
from .._programs.linalg import systems
from .._programs.linalg.operands import transposed
from .._programs.operators import where
from .._programs.ops import eager, graph, plans, scans
from .._programs.ops.graph import Kind, Node
from .._runtime.differentiation import has_rule
from .memory import KeptArray, paused, state, tape_of

# Takes the adjoint of a result, and the place of an argument. Gives that argument's gradient.
Pull = Callable[[Any, int], Any]


def _is_complex(array: Any) -> bool:
    return "complex" in array._element.name


def _conjugate(array: Any) -> Any:
    return np.conjugate(array) if _is_complex(array) else array


def _summed_to(gradient: Any, shape: Sequence[int]) -> Any:
    """Undoes broadcasting."""
    extra = gradient.ndim - len(shape)
    axes = tuple(k for k, n in enumerate(gradient.shape) if k < extra or n != shape[k - extra])
    return (gradient.sum(axis=axes) if axes else gradient).reshape(shape)


def _unless_unused(seed: Any, values: Any, axis: Any) -> Any:
    """Zeros where the seed is all zeros along an axis, so that an infinity which reaches no result makes no NaN."""
    return where((seed != 0).any(axis=axis, keepdims=True), values, 0)


def _times(a: Node, b: Node) -> Node:
    """A product that is 0 if either factor is, even if the other is infinite."""
    return graph.formula("{0} * {1} if {0} != 0 and {1} != 0 else 0", a.type, a, graph.convert(b, a.type))


def _product(result: CudaArray, a: CudaArray, b: CudaArray, *_: Any) -> Pull:
    kept, shapes = (KeptArray(a), KeptArray(b)), (a.shape, b.shape)
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])

    def pull(seed: Any, which: int) -> Any:
        seed = seed.reshape(shape)
        if shape[-2:] == (1, 1):  # In `sqrt(x @ x)` at 0, the seed is infinite.
            other = transposed(_conjugate(kept[1 - which].get()))
            return _summed_to(eager.operate(_times, seed, other), shapes[which])
        other = transposed(_conjugate(_unless_unused(seed, kept[1 - which].get(), which - 2)))
        return _summed_to(seed @ other if which == 0 else other @ seed, shapes[which])

    return pull


def _solution(result: CudaArray, a: CudaArray, sides: CudaArray | None = None) -> Pull:
    """Of a batch of systems, or with no right-hand sides, of the inverses."""
    matrices, solutions = KeptArray(a), KeptArray(result)

    def pull(seed: Any, which: int) -> Any:
        of_sides = systems.solve(transposed(_conjugate(matrices.get())), seed)
        if which == 1:
            return _unless_unused(seed, of_sides, (-2, -1))
        used = _unless_unused(seed, solutions.get(), -2)
        return _unless_unused(seed, -(of_sides @ transposed(_conjugate(used))), (-2, -1))

    return pull


def _transform(result: CudaArray, source: CudaArray, inverse: bool, real_length: int | None = None) -> Pull:
    from .._programs.linalg.transforms import transform

    shape, is_real = source.shape, not _is_complex(source)

    def pull(seed: Any, _: int) -> Any:
        if real_length is not None:
            # All but the first frequency, and the last of an even length, stand for their mirror images too.
            spectrum = transform(seed, False)
            spectrum[..., 1 : (real_length + 1) // 2, :] *= 2
            return spectrum
        if is_real:
            padded = _core.empty(shape, seed._element, seed.device, None)
            _core.fill_bytes(padded, 0, None)
            padded[..., : seed.shape[-2], :] = seed
            seed = padded
        return transform(seed, not inverse)

    return pull


def _running_totals(result: CudaArray, array: CudaArray, ufunc: np.ufunc, axis: Any) -> Pull:
    if ufunc is not np.add:
        raise TypeError(f"cannot differentiate a running `{ufunc.__name__}` of an array; write it as a kernel's loop")
    shape, axis = array.shape, (axis or 0) % result.ndim
    backwards = (*[slice(None)] * axis, slice(None, None, -1))
    return lambda seed, _: seed[backwards].cumsum(axis)[backwards].reshape(shape)


@has_rule("reduction")
def _reduce(array: CudaArray, node: Node) -> CudaArray:
    result: CudaArray = plans.plan(_reduction_of(node, graph.leaf(0, array)), array.device, True)(array)
    return result


@graph.cached
def _reduction_of(node: Node, operand: Node) -> Node:
    return dataclasses.replace(node, operands=(operand,))


def _reduction(result: CudaArray, array: CudaArray, node: Node) -> Pull:
    shape, axes = array.shape, node.axes
    kept_shape = tuple(1 if axis in axes else n for axis, n in enumerate(shape))
    count = math.prod(shape[axis] for axis in axes)
    if node.text == "sum":
        return lambda seed, _: broadcast(seed.reshape(kept_shape), shape)
    if node.text == "mean":
        return lambda seed, _: broadcast((seed / count).reshape(kept_shape), shape)
    if node.text not in ("prod", "min", "max"):
        raise TypeError(f"cannot differentiate the reduction `{node.text}`; write it as a kernel's loop")
    order, line_count = [*(axis for axis in range(len(shape)) if axis not in axes), *axes], result.size

    def as_lines(whole: CudaArray) -> Any:
        return whole.transpose(order).reshape(line_count, count)

    def from_lines(lines: Any) -> Any:
        return lines.reshape([shape[axis] for axis in order]).transpose(inverse(order))

    if node.text == "prod":
        factors = KeptArray(array)
        return lambda seed, _: from_lines(_of_factors(seed.reshape(line_count, 1), as_lines(factors.get())))
    lines = as_lines(array)
    winners = (lines.argmin if node.text == "min" else lines.argmax)(axis=1, keepdims=True)

    def pull(seed: Any, _: int) -> Any:
        places = eager.operate(_positions, broadcast(winners, (len(winners), count)))
        return from_lines(where(places == winners, seed.reshape(-1, 1), 0))

    return pull


def _positions(lines: Node) -> Node:
    return graph.position((1, lines.shape[1]), 1)


def _of_factors(seed: Any, lines: Any) -> Any:
    """Each gets the product of the others in its line, which a division cannot give if the whole is 0 or infinite."""
    others = eager.operate(_times, _products_before(lines), _products_before(lines[:, ::-1])[:, ::-1])
    return eager.operate(_times, _conjugate(others), seed)


def _products_before(lines: Any) -> Any:
    shifted = _core.empty(lines.shape, _types.complex128 if _is_complex(lines) else _types.float64, lines.device, None)
    shifted[:, :1] = 1
    shifted[:, 1:] = lines[:, :-1]
    return scans.running_totals(shifted, np.multiply, 1)


# Each takes the result and the arguments of a call that has just been made.
PULLS: dict[str, Callable[..., Pull]] = {
    "product": _product,
    "solution": _solution,
    "transform": _transform,
    "running totals": _running_totals,
    "reduction": _reduction,
}


def _compress(plain: Callable[..., Any], values: CudaArray, mask: CudaArray) -> Any:
    return plain(values, mask) if tape_of(values) is None else values.reshape(-1)[scans.nonzero(mask.reshape(-1))[0]]


def _sort(plain: Callable[..., Any], rows: CudaArray, descending: bool, with_order: bool) -> Any:
    from .._programs.routines.picking import picked_along

    if tape_of(rows) is None:
        return plain(rows, descending, with_order)
    with paused():
        _, order = plain(rows, descending, True)
    return picked_along(rows, order, 1, checked=False), order


def _plan_with_reductions(plain: Callable[..., Any], roots: Any, device: str, target: Node | None, *values: Any) -> Any:
    """Stores the operand of each reduction, so that the rest is elementwise."""
    # A function among the values may have captured a differentiated array.
    if all(isinstance(each, eager.NUMBERS) or (type(each) is CudaArray and tape_of(each) is None) for each in values):
        if state.segment is None:
            return plain(*values)
    reductions, rest = _split_at_reductions(roots, len(values))
    for node, operand in reductions:
        is_stored = operand.kind is Kind.ARRAY and operand is graph.leaf(operand.slot, values[operand.slot])
        array = values[operand.slot] if is_stored else plans.plan(operand, device, True)(*values)
        values = (*values, _reduce(array, node))
    if isinstance(roots, Node) and roots.kind is Kind.REDUCTION and target is None:
        return values[-1]
    return (plans.plan(rest, device, True) if target is None else plans.plan_into(rest, target, device))(*values)


@graph.cached
def _split_at_reductions(roots: Any, free_slot: int) -> tuple[list[tuple[Node, Node]], Any]:
    """Each reduction with its operand, and then the roots, in which the earlier reductions are new leaves."""
    done: dict[Node, Node] = {}
    reductions: list[tuple[Node, Node]] = []
    for node in graph.in_order(roots if isinstance(roots, tuple) else (roots,), lambda _: False):
        operands = tuple(done[operand] for operand in node.operands)
        if node.kind is Kind.REDUCTION:
            done[node] = graph.array(free_slot + len(reductions), node.type, node.shape, contiguous_steps(node.shape))
            reductions.append((node, operands[0]))
        else:
            done[node] = node if operands == node.operands else dataclasses.replace(node, operands=operands)
    return reductions, tuple(map(done.get, roots)) if isinstance(roots, tuple) else done[roots]


# Each takes the function itself, the details of its `has_rule` and its arguments, and does the work another way.
REWRITES: dict[str, Callable[..., Any]] = {"compress": _compress, "sort": _sort, "plan": _plan_with_reductions}
