"""Sums of products."""

from __future__ import annotations

import itertools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._arrays.views import restride
from ..._core import CudaArray
from ..._types import ScalarType
from ..ops import functions, graph, ufuncs
from ..ops.eager import operate
from ..ops.graph import Node, kind_of
from ..ops.reductions import reduction
from . import shapes
from .calls import (
    as_scalar,
    common_element,
    contiguous,
    converted,
    empty,
    extents,
    flat,
    kind,
    moved_back,
    moved_last,
    numbers,
    routine,
)


def _sum_of_products(axes: tuple[int, ...], conjugates: bool, a: Node, b: Node) -> Node:
    a = ufuncs.apply(np.conjugate, a) if conjugates and kind_of(a.type) == "c" else a
    element = ufuncs.common_type(a, b)
    working = ufuncs.number_type(np.float32) if kind_of(element) == "f" and element.itemsize == 2 else element
    products = ufuncs.apply(np.multiply, graph.convert(a, working), graph.convert(b, working))
    return graph.convert(reduction("sum", axes, working, False, products), element)


@routine
def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The sums of products over the last axis of `a` and the last but one, or the only one, of `b`."""
    from ..linalg import products

    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return operate(np.multiply, numbers(a), numbers(b))
    return products.dot(a, b)


@routine
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1) -> Any:
    """The sums along an axis of `conj(x1) * x2`. The other axes broadcast."""
    a, b = (moved_last(each, [normalize_axis_index(axis, each.ndim)]) for each in map(numbers, (x1, x2)))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have the lengths {a.shape[-1]} and {b.shape[-1]}")
    return operate((_sum_of_products, (-1,), True), a, b)


@routine
def vdot(a: Any, b: Any, /) -> Any:
    """The sum of `conj(a) * b`, both flattened."""
    return vecdot(flat(numbers(a)), flat(numbers(b)))


def _matrix_and_vector(matrix: Any, vector: Any) -> tuple[Any, Any]:
    matrix, vector = numbers(matrix), numbers(vector)
    if matrix.ndim < 2 or vector.ndim < 1:
        raise ValueError(f"this takes matrices and vectors, not the shapes {matrix.shape} and {vector.shape}")
    return matrix, vector


@routine
def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    matrix, vector = _matrix_and_vector(x1, x2)
    return functions.matmul(matrix, vector[..., None])[..., 0]


@routine
def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    matrix, vector = _matrix_and_vector(x2, x1)
    return functions.matmul((vector.conj() if kind(vector) == "c" else vector)[..., None, :], matrix)[..., 0, :]


@routine
def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix of the products of each element of `a` with each of `b`."""
    return operate(np.multiply, flat(numbers(a))[:, None], flat(numbers(b)))


@routine
def kron(a: Any, b: Any) -> Any:
    """The Kronecker product: a block `a[i, j] * b` for each element of `a`."""
    a, b = numbers(a), numbers(b)
    pairs = list(itertools.zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1))[::-1]
    a, b = a.reshape([k for m, _ in pairs for k in (m, 1)]), b.reshape([k for _, n in pairs for k in (1, n)])
    return operate(np.multiply, a, b).reshape([m * n for m, n in pairs])


@routine
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """The sums of products over some axes: the last `axes` of `a` and the first of `b`, or a pair of lists of them."""
    a, b = numbers(a), numbers(b)
    if isinstance(axes, Sequence):
        first, second = (normalize_axis_tuple(extents(each), x.ndim) for each, x in zip(axes, (a, b), strict=True))
    elif 0 <= operator.index(axes) <= min(a.ndim, b.ndim):
        first, second = tuple(range(a.ndim - axes, a.ndim)), tuple(range(axes))
    else:
        raise ValueError(f"arrays of the shapes {a.shape} and {b.shape} have no {axes} axes to sum over")
    if (summed := [a.shape[k] for k in first]) != [b.shape[k] for k in second]:
        raise ValueError(f"the axes {first} of the shape {a.shape} differ from the axes {second} of {b.shape}")
    a, b = moved_last(a, first), moved_last(b, second)
    left, right = a.shape[: a.ndim - len(first)], b.shape[: b.ndim - len(first)]
    rows, columns = a.reshape(math.prod(left), math.prod(summed)), b.reshape(math.prod(right), math.prod(summed)).T
    return functions.matmul(rows, columns).reshape(left + right)


@routine
def inner(a: Any, b: Any, /) -> Any:
    """The sums of products over the last axis of each."""
    return as_scalar(tensordot(a, b, (-1, -1) if np.ndim(a) and np.ndim(b) else 0))


@routine
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    """The sum along a diagonal of two axes."""
    return shapes.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def _determinant(a: Node, b: Node, c: Node, d: Node) -> Any:
    return ufuncs.apply(np.subtract, ufuncs.apply(np.multiply, a, d), ufuncs.apply(np.multiply, b, c))


@routine
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    """The cross products of vectors of three elements. For vectors of two, the third element of that."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = numbers(a), numbers(b)
    a, b = moved_last(a, [normalize_axis_index(axisa, a.ndim)]), moved_last(b, [normalize_axis_index(axisb, b.ndim)])
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(f"`cross` takes vectors of 2 or 3 elements, not of {a.shape[-1]} and {b.shape[-1]}")
    u, v = ([x[..., k] if k < x.shape[-1] else 0 for k in range(3)] for x in (a, b))
    if a.shape[-1] == b.shape[-1] == 2:
        return operate(_determinant, *u[:2], *v[:2])
    result = empty((*graph.broadcast_shapes([a.shape[:-1], b.shape[:-1]]), 3), common_element(a, b))
    for k, (i, j) in enumerate([(1, 2), (2, 0), (0, 1)]):
        operate(_determinant, u[i], u[j], v[i], v[j], out=result[..., k])
    return contiguous(moved_back(result, [normalize_axis_index(axisc, result.ndim)]))


class _Term(NamedTuple):
    """An array with a label for each axis: a letter, or for an axis of `...` a number."""

    array: Any
    labels: Sequence[Any]

    def arranged(self, *groups: Sequence[Any]) -> Any:
        """With the axes in this order. A label that it lacks gets an axis of extent 1."""
        wanted = [label for group in groups for label in group]
        ordered = self.array.transpose([self.labels.index(label) for label in wanted if label in self.labels])
        return ordered[*(slice(None) if label in self.labels else None for label in wanted), ...]


def _spelled(operands: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and arrays, also of the form in which each array is followed by a list of numbers."""
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), operands[1:]
    letters = string.ascii_uppercase + string.ascii_lowercase

    def spell(labels: Any) -> str:
        return "".join("..." if label is Ellipsis else letters[label] for label in labels)

    pairs = len(operands) // 2 * 2
    output = "".join(f"->{spell(labels)}" for labels in operands[pairs:])
    return ",".join(map(spell, operands[1:pairs:2])) + output, operands[:pairs:2]


def _labels(text: str, unnamed: int) -> list[Any]:
    before, dots, after = text.partition("...")
    if not all(letter in string.ascii_letters for letter in before + after):
        raise ValueError(f"the subscripts {text!r} may hold only letters and one `...`")
    return [*before, *(range(-unnamed, 0) if dots else ()), *after]


def _parse(subscripts: str, arrays: list[Any]) -> tuple[list[_Term], list[Any], dict[Any, int]]:
    """The terms, with diagonals taken and broadcast axes dropped; the result's labels; and each label's extent."""
    inputs, arrow, output = subscripts.partition("->")
    if len(texts := inputs.split(",")) != len(arrays):
        raise ValueError(f"the subscripts are for {len(texts)} operand(s), and there are {len(arrays)}")
    named = [
        _labels(text, array.ndim - len(text.replace("...", ""))) for text, array in zip(texts, arrays, strict=True)
    ]
    sizes: dict[Any, int] = {}
    for text, labels, array in zip(texts, named, arrays, strict=True):
        if len(labels) != array.ndim:
            raise ValueError(f"the subscripts {text!r} do not fit an operand of the shape {array.shape}")
        for label, extent in zip(labels, array.shape, strict=True):
            known = sizes.get(label, 1)
            if extent != array.shape[labels.index(label)] or (extent != known and 1 not in (extent, known)):
                raise ValueError(
                    f"the extents of the axes labelled {label if isinstance(label, str) else '...'} differ"
                )
            sizes[label] = known if extent == 1 else extent
    unnamed = sum(isinstance(label, int) for label in sizes)
    once = sorted(label for label in sizes if isinstance(label, str) and inputs.count(label) == 1)
    result = _labels(output if arrow else "..." + "".join(once), unnamed)
    if len(set(result)) < len(result) or not set(result) <= set(sizes) or (unnamed and -1 not in result):
        raise ValueError("the output must name distinct labels of the operands, and `...` if they have such axes")
    terms = []
    for labels, array in zip(named, arrays, strict=True):
        steps: dict[Any, int] = {}
        for label, extent, step in zip(labels, array.shape, array._steps, strict=True):
            if extent == sizes[label]:
                steps[label] = steps.get(label, 0) + step
        terms.append(_Term(restride(array, [sizes[label] for label in steps], list(steps.values())), list(steps)))
    return terms, result, sizes


def _summed(term: _Term, kept: set[Any]) -> _Term:
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in kept)
    if not axes:
        return term
    return _Term(term.array.sum(axes, term.array._element), [label for label in term.labels if label in kept])


def _contracted(a: _Term, b: _Term, kept: set[Any], result: list[Any], sizes: dict[Any, int]) -> _Term:
    a, b = _summed(a, kept | {*b.labels}), _summed(b, kept | {*a.labels})
    shared = [label for label in a.labels if label in b.labels]
    batch, summed = [label for label in shared if label in kept], [label for label in shared if label not in kept]
    left, right = ([label for label in term.labels if label not in shared] for term in (a, b))
    if summed and left and right:
        count, rows, depth, columns = (math.prod(sizes[k] for k in group) for group in (batch, left, summed, right))
        first = a.arranged(batch, left, summed).reshape(count, rows, depth)
        product = functions.matmul(first, b.arranged(batch, summed, right).reshape(count, depth, columns))
        return _Term(product.reshape([sizes[label] for label in batch + left + right]), batch + left + right)
    labels = sorted(batch + left + right, key=lambda label: result.index(label) if label in result else len(result))
    operation = (_sum_of_products, tuple(range(-len(summed), 0)), False) if summed else np.multiply
    return _Term(operate(operation, a.arranged(labels, summed), b.arranged(labels, summed)), labels)


@routine
def einsum(
    *operands: Any, out: Any = None, dtype: Any = None, order: str = "K", casting: str = "safe", optimize: Any = False
) -> Any:
    """Sums of products, as in `einsum("ij,jk->ik", a, b)`. It takes the operands two at a time, cheapest first."""
    if len(operands) < 2:
        raise ValueError("`einsum` takes subscripts and at least one operand")
    subscripts, given = _spelled(operands)
    arrays = list(map(numbers, given))
    typed = [*arrays, out] if isinstance(out, CudaArray) else arrays
    element: ScalarType = common_element(*typed) if dtype is None else ufuncs.number_type(dtype)
    for array in arrays:
        ufuncs.check_cast(array._element, element, casting)
    terms, result, sizes = _parse(subscripts, [converted(array, element) for array in arrays])

    def kept_by(pair: tuple[int, ...]) -> set[Any]:
        return set(result).union(*(term.labels for place, term in enumerate(terms) if place not in pair))

    def size_of(pair: tuple[int, ...]) -> int:
        return math.prod(sizes[label] for label in kept_by(pair) & {*terms[pair[0]].labels, *terms[pair[1]].labels})

    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=size_of)
        joined = _contracted(terms[pair[0]], terms[pair[1]], kept_by(pair), result, sizes)
        terms = [*(term for place, term in enumerate(terms) if place not in pair), joined]
    last = _summed(terms[0], set(result))
    is_view = len(arrays) == 1 and last is terms[0]
    if is_view:
        return last.arranged(result)
    return as_scalar(last.arranged(result).astype(element, "F" if order == "F" else "C", copy=False))
