"""The kernels that serve a user's function."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from ..._core import Kernel
from ..._errors import CompileError
from ..._kernels.compiling import Options, make_kernel
from ..._kernels.definition import definition_of, require_definition
from ..._kernels.names import kernel_only

note_type = kernel_only("cudapy._note_type", "Tells `Kernel._noted_type` the element type that would hold a value.")


def kernel_for(f: Any, body: Callable[..., Any], *sizes: int) -> Kernel:
    """The kernel `body`, or with sizes `body(*sizes)`, to be launched with `f` as an argument.

    Each function's code has a kernel of its own, since one for all would run out of specialisations.
    """
    numba = hasattr(f, "_follows_numba")
    f = getattr(f, "_stands_for", f)
    definition = definition_of(f)
    return _kernel(f if definition is None else definition.plain_function.__code__, body, sizes, numba)


@functools.lru_cache(maxsize=1024)
def _kernel(owner: object, body: Callable[..., Any], sizes: tuple[int, ...], numba: bool) -> Kernel:
    return make_kernel(require_definition(body(*sizes) if sizes else body, "kernel")._replace(numba=numba), Options())


def under_numbas_rules(f: Any) -> Any:
    """`f` of two values, whose kernels compute as under `cuda.jit`."""

    def combine(earlier: Any, later: Any) -> Any:
        return f(earlier, later)

    vars(combine).update(_stands_for=f, _follows_numba=True)
    return combine


def _python_number(value: Any) -> Any:
    return int(value) if isinstance(value, int) else value


def _unchanged(value: Any) -> Any:
    return value


def _converting(f: Any, converters: Any, rest: Any, *done: Any) -> Any:
    if len(rest) == 0:
        return f(*done)
    return _converting(f, converters[1:], rest[1:], *done, converters[0](rest[0]))


def on_python_ints(f: Any, *which: bool) -> Any:
    """`f`, with those of its integer arguments made Python's, which raise where an array's would wrap."""
    if not any(which):
        return f
    converters = tuple(_python_number if is_python else _unchanged for is_python in which)

    def exact(*items: Any) -> Any:
        return _converting(f, converters, items)

    vars(exact)["_stands_for"] = f
    return exact


def combining_python_ints(f: Any) -> Any:
    """The same for `reduce` and `scan`, where a result goes on to join an array's ints and would wrap with them."""

    def exact(earlier: Any, later: Any) -> Any:
        total = f(_python_number(earlier), _python_number(later))
        if isinstance(total, int):
            return total if total > 0 else min(total, 0)  # A comparison needs all its bits, so it is checked.
        return total

    vars(exact)["_stands_for"] = f
    return exact


@contextlib.contextmanager
def calling(f: Any, count: int, taker: str) -> Iterator[None]:
    """Around the work with a function of `count` arguments. Blames the caller, not our kernel, if it is none."""
    if not callable(f) and definition_of(f) is None:
        raise TypeError(f"{taker} takes a function first, not a `{type(f).__name__}`")
    try:
        yield
    except CompileError:
        try:
            if definition := definition_of(f):
                inspect.signature(definition.function).bind(*range(count))
        except TypeError:
            raise TypeError(f"{taker} calls its function with {count} argument(s), which it does not take") from None
        raise
