"""Makes kernels from functions and from text."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, overload

from .. import _core
from .._core import Kernel
from .definition import Definition, Template, copy_identity, definition_of, require_definition

Function = Callable[..., Any] | Template
Source = Function | Sequence[Function] | str
# Text such as "void (float, float*)", a list of types, or for several functions a list of those.
Sig = str | Sequence[Any] | None

_MAX_STACK_BYTES = 512 * 1024  # CUDA's limit for one thread.

# Any of these asks for Python's lines in the built code: ours, then those that Nsight Compute and Systems set.
_PROFILER_VARIABLES = ("CUDAPY_LINEINFO", "NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NSYS_PROFILING_SESSION_ID")


class dim3(NamedTuple):
    """Three extents, for the numbers of threads or the size of a block."""

    x: int = 1
    y: int = 1
    z: int = 1


class Inspection(NamedTuple):
    """What a launch would run on a GPU. The texts are for reading, and may change between versions."""

    cuda: str
    ptx: str
    report: str


class Options(NamedTuple):
    checked: bool = True
    fastmath: bool = False
    debug: bool = False
    lineinfo: bool = False
    stack_bytes: int = 0
    max_registers: int = 0
    reorder: bool = False
    regroup: bool = False
    waits: bool = False  # Each launch, so that it raises its own fault.
    max_block_threads: int = 0


def compile(
    fn: Source,
    sig: Sig = None,
    debug: bool = False,
    *,
    sigs: Sig = None,
    checked: bool = True,
    reorder: bool = False,
    fastmath: bool = False,
    stack_bytes: int | None = None,
) -> Kernel:
    """Makes a kernel of a function, a Template, a list of them or their source text.

    Of several functions, the first that returns nothing is the kernel. A kernel whose parameters all have types is
    checked now; any other, at the first launch with each set of types.

    sig (or sigs): the types, as "void (float, float*)" or [Void, Float, Pointer(Float)]; for several functions, a
        list of those, with None where one is not given.
    debug: writes the CUDA C++ text to `<kernel>.cu`.
    checked: whether a bad index and the like raise an exception.
    reorder: lets float sums and products be computed in another order, which is often much quicker.
    fastmath: allows that, and quicker and less exact float functions.
    stack_bytes: the stack of each thread of a recursive kernel.
    """
    made = _make(fn, _one_of(sig, sigs), _options(debug, checked, reorder, fastmath, stack_bytes))
    name = _core.check_if_typed(made)
    if made._definition is None:
        made.__name__ = made.__qualname__ = name
    return made


@overload
def kernel(function: Function, /) -> Kernel: ...
@overload
def kernel(
    sig: Sig = None,
    debug: bool = False,
    *,
    sigs: Sig = None,
    checked: bool = True,
    reorder: bool = False,
    fastmath: bool = False,
    stack_bytes: int | None = None,
) -> Callable[[Function], Kernel]: ...
def kernel(
    sig: Any = None,
    debug: bool = False,
    *,
    sigs: Sig = None,
    checked: bool = True,
    reorder: bool = False,
    fastmath: bool = False,
    stack_bytes: int | None = None,
) -> Kernel | Callable[[Function], Kernel]:
    """Decorator that makes a kernel: a function that runs once in each of many threads, and returns nothing.

        @cp.kernel
        def scale(values, factor):
            values[idx] *= factor

        scale(len(values))(values, 2.0)

    The first call gives the number of threads along up to three axes, and `idx`, `idy` and `idz` say which thread is
    running. Arguments are numbers, lists, NumPy arrays or `CudaArray`s; host arrays that it writes are copied back.

    It may be bare, or take the options of `compile`. Nothing is looked up or checked until the first launch.
    """
    options = _options(debug, checked, reorder, fastmath, stack_bytes)
    if definition_of(sig):
        return make_kernel(_with_signature(sig, sigs, "kernel"), options)
    signature = _one_of(sig, sigs)
    return lambda function: make_kernel(_with_signature(function, signature, "kernel"), options)


def translate(fn: Source, sig: Sig = None, *, sigs: Sig = None, standalone: bool = False) -> str:
    """The CUDA C++ text of a kernel whose parameters all have types. Takes what `compile` takes, and needs no GPU.

    With `standalone`, it is the file that `cudapy-translate` writes, with tuned forms and host functions.
    """
    if isinstance(fn, Kernel) and sig is None and sigs is None:
        return _core.translate(fn, bool(standalone))
    return _core.translate(_make(fn, _one_of(sig, sigs), Options()), bool(standalone))


def make_kernel(functions: Definition | list[Definition] | str, options: Options, signatures: Any = ()) -> Kernel:
    """`signatures` are those of a text."""
    profiled = any(os.environ.get(name, "") not in ("", "0") for name in _PROFILER_VARIABLES)
    made = _core.make_kernel(functions, signatures, options._replace(lineinfo=True) if profiled else options)
    made._recipe = functions, options, signatures
    if made._definition is not None:
        copy_identity(made._definition, made)
        made.py_func = made._definition.function
    return made


def _make(source: Source, sig: Sig, options: Options) -> Kernel:
    each = sig if isinstance(sig, list | tuple) and all(map(_is_signature, sig)) else None
    if isinstance(source, str):
        return make_kernel(source, options, _as_tuple(sig) if each is None else list(map(_as_tuple, each)))
    functions = source if isinstance(source, list | tuple) else [source]
    if each is None:
        if sig is not None and len(functions) > 1:
            raise TypeError("for a list of functions, `sig` is a list too, with None for a function that has none")
        each = [sig] * len(functions)
    if len(each) != len(functions):
        raise TypeError(f"`sig` has {len(each)} items for {len(functions)} functions; use None where there is none")
    definitions = [_with_signature(*pair, "compile") for pair in zip(functions, each, strict=True)]
    return make_kernel(definitions[0] if len(definitions) == 1 else definitions, options)


def _is_signature(item: object) -> bool:
    """As opposed to a type."""
    return item is None or isinstance(item, str | list | tuple) or hasattr(item, "return_type")


def _as_tuple(sig: Sig) -> tuple[object, ...]:
    return () if sig is None else (tuple(sig) if isinstance(sig, list) else sig,)


def _with_signature(function: object, sig: Sig, taker: str) -> Definition:
    definition = require_definition(function, taker)
    if sig is None:
        return definition
    definition = definition._replace(signatures=_as_tuple(sig))
    _core.check_signatures(definition)
    return definition


def _one_of(sig: Sig, sigs: Sig) -> Sig:
    if sig is not None and sigs is not None:
        raise TypeError("`sigs` is another name for `sig`: give only one of them")
    return sigs if sig is None else sig


def _options(debug: bool, checked: bool, reorder: bool, fastmath: bool, stack_bytes: int | None) -> Options:
    if stack_bytes is not None and not 0 < operator.index(stack_bytes) <= _MAX_STACK_BYTES:
        raise ValueError(f"stack_bytes must be from 1 to {_MAX_STACK_BYTES}, not {stack_bytes}")
    return Options(checked=checked, reorder=reorder, fastmath=fastmath, debug=debug, stack_bytes=stack_bytes or 0)
