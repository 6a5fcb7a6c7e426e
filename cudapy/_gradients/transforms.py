"""Runs a function with a tape, and then the tape backwards."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _types
from .._arrays import foreign, transfers
from .._arrays.conversion import copy_as
from .._core import CudaArray
from .._errors import CudaPyError
from .._programs.ops import eager
from .._runtime import devices, differentiation
from .._types import ScalarType
from . import hooks, trees
from .adjoints import Adjoints
from .memory import Place, is_inexact, paused, setting, tape_of
from .tape import Step, Tape, refuse_nesting, undo_all

_open_tapes: set[Tape] = set()
_lock = threading.Lock()


@contextlib.contextmanager
def _recording() -> Iterator[Tape]:
    if _core.is_recording():
        raise TypeError("a graph cannot record a gradient; compute it outside the `with` block")
    tape = Tape()
    with _lock:
        _open_tapes.add(tape)
        differentiation.hooks = hooks
    try:
        with setting(tape=tape, segment=None, is_paused=False):
            yield tape
    finally:
        tape.close()
        with _lock:
            _open_tapes.remove(tape)
            differentiation.hooks = hooks if _open_tapes else None


def is_real_floats(array: CudaArray) -> bool:
    return isinstance(array._element, ScalarType) and "float" in array._element.name and not array._ragged


def _variable(value: Any, device: str) -> CudaArray | None:
    """A device array of its own, unless the value is not of real floats."""
    if isinstance(value, float) and not isinstance(value, np.generic):
        array = _core.as_python_float(transfers.upload(np.array(value), _types.float64, device))
        array._is_scalar = True
        return array
    if isinstance(value, np.ndarray | np.generic):
        if "float" not in value.dtype.name:
            return None
        with devices.device(device):
            array = CudaArray(value)
        array._is_scalar = isinstance(value, np.generic)
        return array
    source = value if isinstance(value, CudaArray) else foreign.wrap(value) if hasattr(value, "__dlpack__") else None
    if source is None or not is_real_floats(source):
        return None
    if tape_of(source) is not None:
        refuse_nesting()
    array = copy_as(source, source._element, source.device)
    array._is_scalar = source._is_scalar
    foreign.hold_back_producer(value)
    return array


def check_argnums(argnums: Any) -> tuple[int, ...]:
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not all(isinstance(number, int | np.integer) and not isinstance(number, bool) for number in numbers):
        raise TypeError(f"`argnums` must be an int or a tuple of them, not {argnums!r}")
    return numbers


def _positions(argnums: Any, count: int) -> list[int]:
    for number in (numbers := check_argnums(argnums)):
        if not -count <= number < count:
            raise TypeError(
                f"`argnums` has {number}, but the call has {count} positional arguments; pass a differentiated "
                "argument by position"
            )
    return [number % count for number in numbers]


class _Trace(NamedTuple):
    result: Any
    steps: list[Step]
    # Each argument, with each differentiated array in it replaced by a function that gives its gradient, or None.
    variables: list[Any]
    outputs: list[Place | None]  # For each leaf of the result; None for a constant.

    def gradients(self, seeds: Sequence[CudaArray | None], steps: list[Step]) -> tuple[Any, ...]:
        adjoints = Adjoints()
        with paused():
            for place, seed in zip(self.outputs, seeds, strict=True):
                if place is not None and seed is not None:
                    adjoints.add(place, seed)
        with setting(segment=None):
            undo_all(steps, adjoints)
        with paused():
            return tuple(trees.map_leaves(lambda leaf: leaf and leaf(adjoints), tree) for tree in self.variables)


def _gradient_getter(place: Place) -> Callable[[Adjoints], CudaArray]:
    return lambda adjoints: place.view_in(adjoints.to_change(place.memory))


def _as_variables(tape: Tape, argument: Any, device: str) -> tuple[Any, Any]:
    """What the function is given for an argument, and its item of `_Trace.variables`."""
    found = trees.leaves(argument)
    arrays = [_variable(leaf, device) for leaf in found]
    places = [None if array is None else Place.of(array) for array in arrays]
    if found and not any(places):
        return argument, None
    for place in filter(None, places):
        tape.add_variable(place.memory)
    given = [leaf if array is None else array for leaf, array in zip(found, arrays, strict=True)]
    return trees.rebuilt(argument, given), trees.rebuilt(
        argument, [place and _gradient_getter(place) for place in places]
    )


def _trace(
    fn: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    chosen: Sequence[int],
    is_strict: bool,
    outputs_of: Callable[[Any], list[CudaArray]],
) -> _Trace:
    device = next((leaf.device for arg in args for leaf in _arrays_in(arg)), None) or devices.current_device()
    given, variables = list(args), [None] * len(args)
    with _recording() as tape:
        for position in dict.fromkeys(chosen):
            given[position], variables[position] = _as_variables(tape, args[position], device)
            if is_strict and variables[position] is None:
                _refuse_argument(position, args[position])
        result = fn(*given, **kwargs)
        found = outputs_of(result)
        if any(tape_of(array) not in (None, tape) for array in found):
            refuse_nesting()
        outputs = [Place.of(array) if tape_of(array) is tape else None for array in found]
        # The backward kernels have no checks, so each launch must be known to have passed its own.
        for name in tape.devices:
            _core.synchronize(name)
    if tape.has_fault:
        raise CudaPyError("a kernel raised an exception that the function caught, so the function has no gradient")
    return _Trace(result, tape.steps, variables, outputs)


def _arrays_in(value: Any) -> Iterator[CudaArray]:
    """Looks no further into a list than its first item, which may be one of millions of numbers."""
    if isinstance(value, CudaArray):
        yield value
    elif isinstance(value, list | tuple | dict) and value:
        yield from _arrays_in(next(iter(value.values() if isinstance(value, dict) else value)))


def _refuse_argument(position: int, value: Any) -> None:
    what = f"an array of {value.dtype}" if hasattr(value, "dtype") else f"of type `{type(value).__name__}`"
    raise TypeError(
        f"argument {position} is {what}, which has no gradient; pass a float, an array of real floats whose rows have "
        "one length, or a list, tuple or dict of those"
    )


def _describe(value: Any) -> str:
    if isinstance(value, CudaArray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    return f"a `{type(value).__name__}`"


def _ordinary(value: Any) -> Any:
    if type(value) is not CudaArray or not value._is_python_float:
        return value
    array = _core.view(value, 0, value._element, (), ())
    array._is_scalar = value._is_scalar
    return array


def value_and_gradient(
    fn: Callable[..., Any], argnums: Any, has_aux: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Any]:
    def the_number(result: Any) -> list[CudaArray]:
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise TypeError(f"with `has_aux`, the function must return a pair, but it returned {_describe(result)}")
        value = result[0] if has_aux else result
        if not (isinstance(value, CudaArray) and is_real_floats(value) and value.size == 1):
            raise TypeError(
                f"a gradient is of one real number, as a device array of one element, but the function returned "
                f"{_describe(value)}; sum it, or use `cp.vjp`" + ", or `has_aux=True`" * isinstance(value, tuple)
            )
        return [value]

    positions = _positions(argnums, len(args))
    trace = _trace(fn, args, kwargs, positions, True, the_number)
    value = trace.result[0] if has_aux else trace.result
    with paused():
        seed = _core.empty(value.shape, value._element, value.device, None)
        seed[...] = 1
    gradients = trace.gradients([seed], trace.steps)
    chosen = tuple(gradients[position] for position in positions)
    value = (_ordinary(value), trace.result[1]) if has_aux else _ordinary(value)
    return value, chosen if isinstance(argnums, tuple) else chosen[0]


def result_arrays(result: Any) -> list[CudaArray]:
    found = trees.leaves(result)
    for leaf in found:
        if not isinstance(leaf, CudaArray) or leaf._ragged:
            raise TypeError(f"the function must return a device array or a tuple of them, not {_describe(leaf)}")
    return found


def as_gradient(value: Any, shape: tuple[int, ...], element: Any, device: str, subject: str) -> CudaArray | None:
    """Of what the user gave as the gradient with respect to an array of that kind."""
    if value is None or not is_inexact(element):
        return None
    if not isinstance(value, CudaArray):
        is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        with devices.device(device):
            value = foreign.wrap(value) if is_foreign else CudaArray(eager.on_host(value))
    if tape_of(value) is not None:
        refuse_nesting()
    if value.shape != shape:
        raise ValueError(f"{subject} has the shape {value.shape}, but must have {shape}")
    array: CudaArray = value if value.device == device else copy_as(value, value._element, device)
    return array


def vjp(fn: Callable[..., Any], args: tuple[Any, ...], argnums: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    chosen = range(len(args)) if argnums is None else _positions(argnums, len(args))
    trace = _trace(fn, args, {}, chosen, False, result_arrays)
    result, model = trees.map_leaves(_ordinary, trace.result), trees.outline(trace.result)
    kinds = [(array.shape, array._element, array.device) for array in trees.leaves(result)]
    trace = trace._replace(result=None)

    def pullback(seed: Any) -> tuple[Any, ...]:
        """Gives the gradient for each argument, from that for the result."""
        if _core.is_recording():
            raise TypeError("a graph cannot record a gradient; call the pullback outside the `with` block")
        given = trees.leaves_like(model, seed, "the seed")
        seeds = [as_gradient(each, *kind, "the seed") for each, kind in zip(given, kinds, strict=True)]
        return trace.gradients(seeds, list(trace.steps))

    return result, pullback
