"""Calls a fused function, and gives the hooks that its rewritten form calls."""

from __future__ import annotations

import builtins
import contextlib
import functools
import itertools
import sys
import sysconfig
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from .. import _core
from .._arrays import foreign
from .._arrays.conversion import asarray
from .._core import CudaArray, Kernel
from .._errors import CompileError
from .._generated import GENERATED_FILE
from .._operators import where
from .._ops import eager, graph, ufuncs
from .._ops.graph import Node
from . import comprehensions, rewriting, sequences
from .sequences import Operands, Zipped, is_array
from .sites import Site
from .tracing import CURRENT, SHORT, Trace, Traced, map_nested, refuse

_HOOKS = sys.modules[__name__]


def _trace() -> Trace:
    trace = CURRENT.get()
    if trace is None:
        refuse("this code has outlived the call of its fused function", "return arrays, not functions or generators")
    return trace


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if CURRENT.get() is not None:
        return callee(function)(*args, **kwargs)
    given: list[Any] = []
    map_nested(given.append, (*args, *kwargs.values()))
    trace = Trace(eager.device_of(given))
    token, device = CURRENT.set(trace), _core.choose_device(trace.device)
    try:
        enter = functools.partial(map_nested, functools.partial(_enter, trace))
        return _leave(trace, callee(function)(*enter(args), **{name: enter(value) for name, value in kwargs.items()}))
    finally:
        _core.choose_device(device)
        CURRENT.reset(token)


def _enter(trace: Trace, value: Any) -> Any:
    if type(value) is CudaArray or isinstance(value, eager.NUMBERS):
        return trace.wrap(value)
    if isinstance(value, list) and any(isinstance(item, CudaArray | str) or callable(item) for item in value[:1]):
        return [_enter(trace, item) for item in value]
    if isinstance(value, list | np.ndarray):
        trace.uploads.append(CudaArray(value))
        return trace.wrap(trace.uploads[-1])
    return trace.wrap(asarray(value)) if foreign.is_on_gpu(value) else value


def _as_result(trace: Trace, value: Any) -> Any:
    if value is None or isinstance(value, Traced):
        return value
    if isinstance(value, CudaArray):
        return trace.wrap(value)
    if isinstance(value, Zipped | range):
        return _map(lambda item: item, value)
    if isinstance(value, np.ndarray | np.generic | int | float | complex) or sequences.can_be_array(value):
        return trace.wrap(sequences.from_python(value) if isinstance(value, list) else CudaArray(np.asarray(value)))
    if isinstance(value, list) or hasattr(value, "__next__"):
        items = [_as_result(trace, list(item) if isinstance(item, tuple) else item) for item in value]
        if len({getattr(item, "shape", None) for item in items}) == 1 and items[0] is not None:
            return sequences.stacked(trace, items, 0)
    raise TypeError(
        f"a fused function returns arrays, numbers, lists of one shape or a tuple of those, and this "
        f"`{type(value).__name__}` is none of them"
    )


def _leave(trace: Trace, result: Any) -> Any:
    result = map_nested(functools.partial(_as_result, trace), result)
    values: list[Any] = []
    map_nested(values.append, result)
    trace.compute([value for value in values if value is not None])
    return trace.real(result)


# The hooks.


def before_change(value: Any) -> None:
    if type(value) is CudaArray:
        _trace().flush()


def for_its_effects(result: Any) -> None:
    """Runs a comprehension that is a statement, whose result nothing would ask for, after all that came before it."""
    if isinstance(result, Traced):
        result._trace.flush(but=result)
        result._computed()


def comprehension(site: Site, variables: Sequence[Any], sources: Sequence[Any], in_python: Callable[[Any], Any]) -> Any:
    first = sources[0]()
    if not is_array(first):
        return in_python(first)
    try:
        return _as_list(comprehensions.run(_trace(), site, variables, [lambda: first, *sources[1:]]))
    except CompileError:
        if not _is_for_python(first, in_python):
            raise
    return in_python(first)


def _is_for_python(sequence: Any, in_python: Callable[[Any], Any]) -> bool:
    """Whether the items are what only Python can make, such as the whole arrays of `sum(x**k for k in range(4))`."""
    if len(sequence) > SHORT and sequences.holds_arrays(sequence):
        return False
    try:
        items = list(in_python(itertools.islice(sequence, SHORT)))
    except Exception:
        return False
    return bool(items) and not any(isinstance(item, eager.NUMBERS) or getattr(item, "ndim", 1) == 0 for item in items)


def _as_list(result: Traced) -> Traced:
    return result._as_list(result.ndim)


def callee(function: Any) -> Any:
    """What to call in place of a function."""
    if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
        is_ours = isinstance(function.__self__, Traced | CudaArray)
        return function if is_ours else MethodType(callee(function.__func__), function.__self__)
    if replacement := _REPLACEMENTS.get(id(function)):
        return replacement
    if isinstance(function, Kernel):
        refuse("a fused function cannot launch a kernel", "launch it before or after the call")
    if not isinstance(function, FunctionType):
        return function
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    if package == "cudapy":
        takes_traced = hasattr(function, "__wrapped__") or function is where
        return function if takes_traced else functools.partial(_trace().call, function)
    is_library = package == "numpy" or (package in sys.stdlib_module_names and _in_standard_library(function))
    return function if is_library else rewriting.rewritten(function, _HOOKS)


def _in_standard_library(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith((sysconfig.get_path("stdlib"), "<frozen"))


# What the builtins do with arrays.


def _zip(*parts: Any, strict: bool = False) -> Any:
    if not (any(map(is_array, parts)) and all(map(sequences.can_be_array, parts))):
        return zip(*parts, strict=strict)
    if strict and len(set(map(len, parts))) > 1:
        raise ValueError(f"the arguments of `zip` differ in length: {', '.join(str(len(part)) for part in parts)}")
    return Zipped(parts)


def _enumerate(iterable: Any, start: int = 0) -> Any:
    return Zipped((range(start, start + len(iterable)), iterable)) if is_array(iterable) else enumerate(iterable, start)


def _reversed(sequence: Any) -> Any:
    return sequence[::-1] if is_array(sequence) and not isinstance(sequence, Zipped) else reversed(sequence)


def _map(function: Any, *parts: Any) -> Any:
    zipped = _zip(*parts)
    if not isinstance(zipped, Zipped):
        return map(callee(function), *parts)
    trace, shape = _trace(), (len(zipped),)
    operands = Operands(trace)
    arguments = ", ".join(operands.item(part, "_i0", shape[0]) for part in parts)
    try:
        nodes = operands.call(trace.real(function), arguments, shape, [graph.position(shape, 0)])
    except CompileError as error:
        if error.filename != GENERATED_FILE:
            raise
        cause = str(error).partition("error: ")[2].partition("\n")[0]
    else:
        return _as_list(comprehensions.as_array(trace, nodes))
    refuse(cause, "`map` needs a function that takes one item of each array, and returns a number or a tuple of them")


def _filter(function: Any, items: Any) -> Any:
    if not isinstance(items, Traced):
        return filter(function, items)
    kept = items[(items if function is None else _map(function, items)).astype(bool, copy=False)]
    return kept._as_list(max(items._list_depth, 1))


def _list(items: Any = ()) -> Any:
    if isinstance(items, Traced) and items.ndim:
        return items.copy()._as_list(max(items._list_depth, 1))
    return items if isinstance(items, Zipped) else list(items)


def _next(items: Any, /, *default: Any) -> Any:
    if isinstance(items, Traced) and items._list_depth:
        refuse(
            "a generator over arrays is computed whole, so `next` cannot step through it",
            "write it as a list, and index that: `[...][0]`",
        )
    return next(items, *default)


def _isinstance(value: Any, classes: Any, /) -> bool:
    if isinstance(value, Traced):
        with contextlib.suppress(TypeError):  # A protocol with data members judges only instances.
            return issubclass(list if value._list_depth else CudaArray, classes)
    return isinstance(value, classes)


def _array(make: Callable[..., Any], data: Any, dtype: Any = None, **options: Any) -> Any:
    if isinstance(data, list | tuple) and any(isinstance(item, Traced) for item in data):
        data = _as_result(_trace(), list(data))
    if not isinstance(data, Traced):
        return _trace().wrap(make(data, dtype, **options))
    return data.astype(data.dtype if dtype is None else dtype, copy=make is not np.asarray or data._list_depth > 0)


def _sum(items: Any, /, start: Any = 0) -> Any:
    if not isinstance(items, Traced | CudaArray):
        return sum(items, start)
    total = items.sum(axis=0, dtype=sequences.computing_type(ufuncs.number_type(items._element)))
    return total if type(start) is int and start == 0 else start + total


def _without_later_nans(neutral: str, items: Node) -> Node:
    """Python's `min` and `max` keep a NaN only if it comes first."""
    text = f"{neutral} if {{0}} != {{0}} and {{1}} > 0 else {{0}}"
    return graph.formula(text, items.type, items, graph.position(items.shape, 0))


def _reduce(name: str, *args: Any, **options: Any) -> Any:
    items = args[0] if len(args) == 1 else None
    if not isinstance(items, Traced | CudaArray) or items.ndim != 1 or set(options) - {"default"}:
        return getattr(builtins, name)(*args, **options)
    if not len(items) and options:
        return options["default"]
    if name in ("min", "max") and graph.kind_of(ufuncs.number_type(items._element)) == "f":
        items = eager.operate((_without_later_nans, "math.inf" if name == "min" else "-math.inf"), items)
    result = getattr(items, name)()
    if isinstance(result, Traced):
        result._is_bool = name in ("any", "all")
    return result


_BY_FUNCTION: list[tuple[Any, Callable[..., Any]]] = [
    *((zip, _zip), (enumerate, _enumerate), (reversed, _reversed), (map, _map), (filter, _filter)),
    *((list, _list), (sum, _sum), (next, _next), (isinstance, _isinstance)),
    *((function, functools.partial(_reduce, function.__name__)) for function in (min, max, any, all)),
    *((make, functools.partial(_array, make)) for make in (np.array, np.asarray, CudaArray)),
]
_REPLACEMENTS = {id(function): replacement for function, replacement in _BY_FUNCTION}
