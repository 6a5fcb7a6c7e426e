"""What Python's builtins do with arrays inside a fused function."""

from __future__ import annotations

import builtins
import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import _types
from ..._arrays.conversion import asarray
from ..._core import CudaArray
from ..._errors import CompileError
from ..._runtime.changes import CURRENT
from ..generated import GENERATED_FILE
from ..ops import eager, graph, ufuncs
from ..ops.graph import Node
from ..primitives.captures import Captures
from . import comprehensions, sequences
from .operands import Operands, exactly
from .refusals import CodePosition, refuse, users_position
from .sequences import Lazy, Zipped, is_array, taken
from .tracing import SHORT, Trace, Traced, is_tuple, refuse_joining


def as_result(trace: Trace, value: Any) -> Any:
    """The array that stands for a value that a fused function returns."""
    value = taken(value)
    if value is None or isinstance(value, Traced):
        return value
    if isinstance(value, CudaArray):
        return trace.wrap(value)
    if isinstance(value, Zipped | range):
        return _map_in_kernel(lambda item: item, Zipped([value]), users_position())
    if isinstance(value, Iterator):
        value = list(value)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OverflowError("a fused function's result is an integer that does not fit 64 bits; return `float(...)`")
    if isinstance(value, np.ndarray | np.generic | int | float | complex) or sequences.can_be_array(value):
        array = asarray(value) if isinstance(value, list) else CudaArray(np.asanyarray(value))
        array._is_scalar = isinstance(value, eager.NUMBERS)
        return trace.wrap(array, is_numpys=True)
    if isinstance(value, list):
        items = [as_result(trace, list(item) if isinstance(item, tuple) else item) for item in value]
        if len({getattr(item, "shape", None) for item in items}) == 1 and items[0] is not None:
            return sequences.stacked(trace, items, 0)
    raise TypeError(
        f"a fused function returns arrays, numbers, lists of one shape or a tuple of those, and this "
        f"`{type(value).__name__}` is none of them"
    )


def is_for_kernels(items: Any, function: Any) -> bool:
    """Whether a function of each item touches an array. If not, it is plain Python."""
    if not is_array(items):
        return False
    if sequences.holds_arrays(items):
        return True
    captures = Captures([function])
    return bool(captures.arrays) or any(isinstance(each, np.ndarray) for each in captures.containers)


def _has_arrays(*parts: Any) -> bool:
    return any(isinstance(part, Lazy) or is_array(part) for part in parts)


def _computes(*parts: Any) -> bool:
    return any(isinstance(part, Lazy) and part.computes for part in parts)


def _zipped(given: tuple[Any, ...], to_the_end: bool, strict: bool = False) -> Any:
    parts = [taken(part, to_the_end and (strict or len(given) == 1)) for part in given]
    if not all(map(sequences.can_be_array, parts)):
        return zip(*parts, strict=strict)
    if strict and len(set(map(len, parts))) > 1:
        raise ValueError(f"the arguments of `zip` differ in length: {', '.join(str(len(part)) for part in parts)}")
    return Zipped(parts)


def _zip(*parts: Any, strict: bool = False) -> Any:
    stepwise = functools.partial(zip, *parts, strict=strict)
    if not _has_arrays(*parts):
        return stepwise()
    return Lazy(lambda to_the_end: _zipped(parts, to_the_end, strict), stepwise, computes=_computes(*parts))


def _enumerate(iterable: Any, start: int = 0) -> Any:
    def whole(to_the_end: bool) -> Any:
        items = taken(iterable, to_the_end)
        return Zipped((range(start, start + len(items)), items)) if is_array(items) else enumerate(items, start)

    stepwise = functools.partial(enumerate, iterable, start)
    return Lazy(whole, stepwise, computes=_computes(iterable)) if _has_arrays(iterable) else stepwise()


def _reversed(sequence: Any) -> Any:
    if not is_array(sequence) or isinstance(sequence, Zipped):
        return reversed(sequence)
    # The slice of a list is a copy, which would not show the changes that a comprehension makes as it goes.
    is_copied = isinstance(sequence, list) or getattr(sequence, "_list_depth", 0) > 0
    return Lazy(lambda _: sequence[::-1], lambda: _backwards(sequence), computes=is_copied)


def _backwards(sequence: Any) -> Any:
    iter(sequence)  # Refuses one that is too long.
    return reversed(sequence)


def _map(callee: Callable[[Any], Any], function: Any, *parts: Any) -> Any:
    def whole(to_the_end: bool) -> Any:
        zipped = _zipped(parts, to_the_end)
        if is_for_kernels(zipped, function):
            try:
                return _map_in_kernel(function, zipped, position)
            except CompileError:
                if len(zipped) > SHORT and (
                    sequences.holds_arrays(zipped, Traced | CudaArray) or Captures([function]).arrays
                ):
                    raise
        return (callee(function)(*items) for items in zipped)

    position, stepwise = users_position(), functools.partial(map, callee(function), *parts)
    return Lazy(whole, stepwise, computes=True) if _has_arrays(*parts) else stepwise()


def _map_in_kernel(function: Any, zipped: Zipped, position: CodePosition) -> Traced:
    trace, shape = CURRENT.get(), (len(zipped),)
    operands = Operands(trace)
    arguments = ", ".join(operands.item(part, "_i0", shape[0]) for part in zipped.parts)
    try:
        nodes = operands.call(trace.real(function), arguments, shape, [graph.position(shape, 0)])
    except CompileError as error:
        if error.filename != GENERATED_FILE:
            raise
        cause = str(error).partition("error: ")[2].partition("\n")[0]
    else:
        made, converts = comprehensions.as_array(trace, nodes), function in (bool, int, float, complex, len)
        return made._as_list(
            made.ndim, operands.items_of(made._element, is_pythons=converts, is_tuple=isinstance(nodes, tuple))
        )
    fix = "`map` needs a function that takes one item of each array, and returns a number or a tuple of them"
    refuse(cause, fix, position)


def _filter(callee: Callable[[Any], Any], function: Any, iterable: Any) -> Any:
    def whole(to_the_end: bool) -> Any:
        items = taken(iterable, to_the_end)
        if not isinstance(items, Traced):
            return filter(function and callee(function), items)
        tests = items if function is None else taken(_map(callee, function, items))
        if not isinstance(tests, Traced):
            return (item for item, passes in zip(items, tests, strict=True) if passes)
        return items[tests.astype(bool, copy=False)]._as_new_list(items)

    stepwise = functools.partial(filter, function and callee(function), iterable)
    return Lazy(whole, stepwise, computes=True) if isinstance(iterable, Traced | Lazy) else stepwise()


def _list(iterable: Any = (), /) -> Any:
    items = taken(iterable)
    if isinstance(items, Zipped) and len(items) > SHORT and sequences.holds_arrays(items):
        return Zipped([part if isinstance(part, range) else _items_now(part) for part in items.parts])
    return _items_now(items) if isinstance(items, Traced) and items.ndim else list(items)


def _items_now(items: Any) -> Any:
    """A sequence of copies of the numbers, or of the same rows."""
    if isinstance(items, Zipped):
        return Zipped(list(map(_items_now, items.parts)))
    if not isinstance(items, Traced):
        return items if getattr(items, "ndim", 1) > 1 else copy.copy(items)
    made: Traced = items[:] if items.ndim > 1 else items.copy()
    return made._as_new_list(items)


def _class_of(value: Traced) -> type:
    if value._list_depth:
        return tuple if is_tuple(value) else list
    if value._is_bool:
        return bool
    if not value._is_numpys:
        return CudaArray
    return getattr(value.dtype, "type", np.floating) if value._is_scalar else np.ndarray


def _isinstance(value: Any, classes: Any, /) -> bool:
    if isinstance(value, Traced):
        with contextlib.suppress(TypeError):  # A protocol with data members judges only instances.
            return issubclass(_class_of(value), classes)
    return isinstance(value, classes)


def _isscalar(element: Any) -> bool:
    return issubclass(_class_of(element), np.generic | bool) if isinstance(element, Traced) else np.isscalar(element)


def _holds_traced(data: Any) -> bool:
    return any(map(_holds_traced, data)) if isinstance(data, list | tuple) else isinstance(data, Traced)


def _array(make: Callable[..., Any], data: Any, dtype: Any = None, **options: Any) -> Any:
    trace, data = CURRENT.get(), taken(data)
    if isinstance(data, Zipped) or (isinstance(data, list | tuple) and _holds_traced(data)):
        data = as_result(trace, data if isinstance(data, Zipped) else list(data))
    if not isinstance(data, Traced):
        return trace.wrap(make(data, dtype, **options))
    if unknown := sorted(options.keys() - {"copy", "order"}):
        raise ufuncs.refusal(f"`np.{make.__name__}` with `{unknown[0]}=`")
    is_numpy_array = data._is_numpys and not (data._list_depth or data._is_scalar)
    copies = bool(options.get("copy", make is not np.asarray)) or not is_numpy_array
    made: Any = data.astype(data.dtype if dtype is None else dtype, copy=copies)
    if made is not data:
        made._is_scalar, made._is_numpys = False, make is not CudaArray
    return made


def _in_python(items: Any) -> Any:
    """A flat list that is an argument serves as it is."""
    return items._host_list if isinstance(items, Traced) and items._host_list and items.ndim == 1 else items


def _sum(iterable: Any, /, start: Any = 0) -> Any:
    items = _in_python(taken(iterable))
    if not isinstance(items, Traced | CudaArray):
        return sum(items, start)
    trace = CURRENT.get()
    if isinstance(items, Traced) and items._list_depth > 1 and isinstance(start, list | tuple):
        refuse_joining()
    if isinstance(items, Traced) and items._items.are_exact_ints and items.ndim == 1:
        total = _exact_sum(items)
    else:
        # Each partial sum has the type of `start + item`, and wraps in it.
        element = ufuncs.common_type(trace.node(start), graph.argument(0, ufuncs.number_type(items._element)))
        total = items.sum(axis=0, dtype=_types.int64 if element is _types.bool_ else element)
        total = items._reduced(total) if isinstance(items, Traced) else total
    return total if type(start) is int and start == 0 else start + total


def _halves_joined(high: Node, low: Node) -> Node:
    return graph.formula(exactly("int({0}) * 2**32 + int({1})", _types.int64), _types.int64, high, low, checked=True)


def _exact_sum(items: Traced) -> Any:
    """Sums the upper and the lower halves, neither of which can wrap."""
    high, low = (items >> 32).sum(), (items & 0xFFFFFFFF).sum()
    return (int(high) << 32) + int(low) if items._has_exact_items else eager.operate(_halves_joined, high, low)


def _without_later_nans(neutral: str, items: Node) -> Node:
    """Python's `min` and `max` keep a NaN only if it comes first."""
    text = f"{neutral} if {{0}} != {{0}} and {{1}} > 0 else {{0}}"
    return graph.formula(text, items.type, items, graph.position(items.shape, 0))


def _reduce(name: str, *args: Any, **options: Any) -> Any:
    if len(args) != 1 or set(options) - {"default"}:
        return getattr(builtins, name)(*args, **options)
    items = _in_python(taken(args[0], to_the_end=name in ("min", "max")))
    if not isinstance(items, Traced | CudaArray) or items.ndim != 1:
        return getattr(builtins, name)(items, **options)
    if not len(items) and options:
        return options["default"]
    given = items
    if name in ("min", "max") and graph.kind_of(ufuncs.number_type(items._element)) == "f":
        items = eager.operate((_without_later_nans, "math.inf" if name == "min" else "-math.inf"), items)
    result = getattr(items, name)()
    if isinstance(result, Traced):
        result._is_bool, result._is_numpys = name in ("any", "all"), True
    return given._reduced(result) if isinstance(given, Traced) and name in ("min", "max") else result


def replacements(callee: Callable[[Any], Any]) -> list[tuple[Any, Callable[..., Any]]]:
    """Each function with what stands in for it. `callee` gives the form in which Python calls a user's function."""
    return [
        *((zip, _zip), (enumerate, _enumerate), (reversed, _reversed), (list, _list), (sum, _sum)),
        *((map, functools.partial(_map, callee)), (filter, functools.partial(_filter, callee))),
        *((isinstance, _isinstance), (np.isscalar, _isscalar)),
        *((function, functools.partial(_reduce, function.__name__)) for function in (min, max, any, all)),
        *((make, functools.partial(_array, make)) for make in (np.array, np.asarray, CudaArray)),
    ]
