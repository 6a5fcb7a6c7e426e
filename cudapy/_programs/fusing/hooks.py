"""What the rewritten form of a fused function calls.

Steps are deferred, so each must run before anything that it reads changes. cudapy's own operations and launches
announce a change, whoever calls them. These hooks see captured variables and memory on the host. Code that is not
rewritten can change that memory unseen, so what `Reach` leads to is read at once.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..._arrays.conversion import asarray
from ..._core import CudaArray, Kernel
from ..._errors import CompileError
from ..._runtime.changes import CURRENT, before_change
from ..._types import ScalarType
from .. import routines
from ..operators import where
from ..ops import eager, plans
from ..primitives.captures import Captures, is_library
from ..routines.universal import Ufunc
from . import builtin_calls, comprehensions, effects, host_arguments, rewriting
from .refusals import refuse
from .sequences import Lazy, holds_arrays, is_array, taken
from .sites import Site
from .tracing import CHANGING_METHODS, SHORT, Trace, Traced

_HOOKS = sys.modules[__name__]
# The functions of these modules change no array, unless through a function that they are given.
_MAKING_ARRAYS = {
    f"cudapy.{name}" for name in "_arrays.conversion _arrays.creation _programs.functional _programs.operators".split()
}
_STARTING_THREADS = ("threading", "concurrent", "multiprocessing", "asyncio")


# Comprehensions.


def comprehension(
    site: Site, variables: Callable[[], Sequence[Any]], sources: Sequence[Any], in_python: Callable[[Any], Any]
) -> Any:
    first = sources[0]()
    if CURRENT.get() is None or not (isinstance(first, Lazy) or is_array(first)):
        return list(in_python(first)) if site.is_list else in_python(first)

    def whole(to_the_end: bool) -> Any:
        items = taken(first, to_the_end)
        if not builtin_calls.is_for_kernels(items, in_python):
            return in_python(items)
        reads_iterator = isinstance(first, Lazy) and first.computes
        try:
            thunks = [lambda: items, *sources[1:]]
            return comprehensions.run(CURRENT.get(), site, variables(), thunks, reads_iterator=reads_iterator)
        except CompileError as error:
            return _after_all_in_python(items, in_python, error)

    if not site.is_list:
        return Lazy(whole, lambda: in_python(first), computes=True)
    made = whole(True)
    return made if isinstance(made, Traced) else list(made)


def _after_all_in_python(items: Any, in_python: Callable[[Any], Iterator[Any]], error: CompileError) -> Iterator[Any]:
    """For a few items, or those that only Python can make, as the whole arrays of `sum(x**k for k in range(40))`."""
    is_long = len(items) > SHORT
    if is_long and holds_arrays(items, Traced | CudaArray):
        raise error
    rest = in_python(items)
    if not (holds_arrays(items, Traced | CudaArray) or Captures([in_python]).arrays):
        return rest  # It reads only the host's arrays.
    try:
        head = list(itertools.islice(rest, 1))
    except Exception:
        raise error from None
    if is_long and any(isinstance(item, eager.NUMBERS) or getattr(item, "ndim", 1) == 0 for item in head):
        raise error
    return itertools.chain(head, rest)


def guarding() -> contextlib.AbstractContextManager[None]:
    trace: Trace | None = CURRENT.get()
    return contextlib.nullcontext() if trace is None else trace.guarding()


# Stores.


def with_new_attribute(owner: Any) -> Any:
    if (trace := CURRENT.get()) is not None:
        trace.before_effect()
        trace.flush_captors(lambda captures: isinstance(owner, type | ModuleType) or id(owner) in captures.owners)
    return owner


def rebinding(names: list[str], value: Any) -> Any:
    if (trace := CURRENT.get()) is not None:
        trace.before_effect()
        trace.flush_captors(lambda captures: any(map(captures.reads_variable, names)))
    return value


def with_new_item(container: Any) -> Any:
    if (trace := CURRENT.get()) is not None:
        trace.before_effect()
    return _ItemsOf(container) if _is_host_memory(container) else container


class _ItemsOf:
    def __init__(self, container: Any) -> None:
        self._container = container

    def __setitem__(self, key: Any, value: Any) -> None:
        _on_host(operator.setitem, [self._container], self._container, key, value)

    def __delitem__(self, key: Any) -> None:
        _on_host(operator.delitem, [self._container], self._container, key)


def update(name: str, old: Any, value: Any) -> Any:
    if (trace := CURRENT.get()) is not None and not isinstance(old, eager.NUMBERS):
        trace.before_effect()
    return _on_host(getattr(operator, name), [old], old, value)


def _is_host_memory(value: Any) -> bool:
    """Or another library's, whose changes cudapy is not told of either."""
    if isinstance(value, list | np.ndarray):
        return True
    is_exported = hasattr(type(value), "__dlpack__") or hasattr(type(value), "__cuda_array_interface__")
    return is_exported and not isinstance(value, Traced | CudaArray)


def _on_host(function: Callable[..., Any], touched: Sequence[Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that may change some values, whose memory may be a device array's or a host argument's."""
    trace = CURRENT.get()
    shared: list[tuple[Any, CudaArray]] = []
    for value in filter(_is_host_memory, touched) if trace else ():
        is_tensor = not isinstance(value, list | np.ndarray)
        arguments = [] if is_tensor else trace.host_arguments.sharing(value)
        shared += arguments
        if is_tensor or arguments or (isinstance(value, np.ndarray) and trace.is_reading(value)):
            trace.flush()
            plans.wait(trace.device)
    try:
        return function(*args, **kwargs)
    finally:
        for argument, copy in shared:
            host_arguments.refresh(argument, copy)


# Calls.

# The functions of these modules know what to do with the values that stand for arrays.
_TAKING_TRACED = Traced.__module__, f"{routines.__name__}."


def callee(function: Any) -> Any:
    """What to call in place of a function."""
    trace = CURRENT.get()
    if trace is None:  # A generator has outlived the call.
        return function
    if trace.hoisted is not None and not _is_repeatable(function):
        trace.before_effect()
    if replacement := _REPLACEMENTS.get(id(function)):
        return replacement
    if isinstance(function, Ufunc):
        return function
    if isinstance(function, FunctionType):
        return _python_callee(trace, function)
    if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
        owner = function.__self__
        if type(owner) is CudaArray and function.__name__ in CHANGING_METHODS:
            return functools.partial(_call_changing, function)
        return function if isinstance(owner, Traced | CudaArray) else MethodType(callee(function.__func__), owner)
    if isinstance(function, type | ScalarType):
        return function
    if isinstance(function, BuiltinFunctionType) and function.__module__ in ("builtins", "math"):
        return function  # Some, such as `locals`, look at the frame that calls them.
    if type(function) is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if isinstance(function, Kernel):
        refuse("a fused function cannot launch a kernel", "launch it before or after the call")
    if type(function).__module__.startswith("cudapy"):
        return functools.partial(_call_after_all, function)
    if callable(function) and isinstance(type(function).__call__, FunctionType):
        return MethodType(callee(type(function).__call__), function)
    return functools.partial(_call_library, function)


def _is_repeatable(function: Any) -> bool:
    """Whether a call is known to have no effect, but for those that the hooks will see."""
    if type(function) is functools.partial:
        return _is_repeatable(function.func)
    plain = function.__func__ if isinstance(function, MethodType) else function
    if isinstance(plain, FunctionType) and not is_library(plain):
        return rewriting.rewritten(plain, _HOOKS) is not plain
    return hasattr(function, "_is_fused") or effects.is_pure(function)


def _python_callee(trace: Trace, function: FunctionType) -> Any:
    module = str(function.__globals__.get("__name__"))
    package = module.partition(".")[0]
    if package == "cudapy":
        if hasattr(function, "_is_fused") or function is where or module.startswith(_TAKING_TRACED):
            return function
        return functools.partial(_call_primitive if module in _MAKING_ARRAYS else _call_after_all, function)
    if not is_library(function):
        return rewriting.rewritten(function, _HOOKS)
    if package in _STARTING_THREADS:
        trace.flush()
    return functools.partial(_call_library, function)


def _call_library(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    out = kwargs.get("out")
    touched = [getattr(function, "__self__", None), *args, *kwargs.values(), *(out if isinstance(out, tuple) else ())]
    return _on_host(function, touched, *args, **kwargs)


def _call_changing(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    before_change(method.__self__)
    return CURRENT.get().call(method, *args, **kwargs)


def _call_after_all(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a launcher, a graph, a copy and their kin, which may change any array."""
    trace = CURRENT.get()
    trace.flush()
    given = [*args, *kwargs.values()]
    if any(isinstance(value, Traced) and trace.host_arguments.holds(value._computed()) for value in given):
        refuse("this could change an argument that is on the host", "pass a CudaArray to the fused function")
    return _on_host(trace.call, given, function, *args, **kwargs)


def _call_primitive(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    trace, given = CURRENT.get(), list(map(taken, args))
    if given and callable(given[0]) and Captures(given[:1]).may_store:
        trace.flush()
    given = [value._as_operand() if isinstance(value, Traced) and value._has_exact_items else value for value in given]
    if function is asarray and given and isinstance(given[0], np.ndarray):
        trace.reach.add(given[:1])  # The result may share its memory.
    result = trace.call(function, *given, **kwargs)
    if not isinstance(result, Traced):
        return result
    if function is asarray and given and getattr(given[0], "_is_numpys", False) and trace.device != "cpu":
        result = trace.wrap(given[0]._unshared(result._computed()))  # Only the CPU device shares NumPy's memory.
    result._is_numpys = False
    return result


def _set_attribute(owner: Any, name: str, value: Any, /) -> None:
    setattr(with_new_attribute(owner), name, value)


_BY_FUNCTION = [*builtin_calls.replacements(callee), (setattr, _set_attribute)]
_REPLACEMENTS = {id(function): replacement for function, replacement in _BY_FUNCTION}
