"""Constants, and functions that bring their own gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import CudaArray
from .._programs.ops import eager
from . import trees
from .captured import Restorer
from .memory import Place, is_inexact, memory_of, paused, state, tape_of
from .tape import Call, common_tape
from .transforms import as_gradient, result_arrays


def _copy(array: CudaArray) -> CudaArray:
    with paused():
        copy = array.copy()
    if array._is_python_float:
        copy = _core.as_python_float(copy)
        copy._is_scalar = array._is_scalar
    return copy


def constant(tree: Any) -> Any:
    return trees.map_leaves(lambda x: eager.at_once(_copy, x) if isinstance(x, CudaArray | eager.Deferred) else x, tree)


def _tape_of(value: Any) -> Any:
    return tape_of(value) if type(value) is CudaArray and not state.is_paused else None


def _pair_from(fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> tuple[Any, Callable[[Any], Any]]:
    pair = fn(*args, **kwargs)
    if not (isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])):
        raise TypeError(f"`{_name_of(fn)}` has a `custom_vjp`, so it must return its result and a pullback, as a pair")
    return pair


def _name_of(fn: Callable[..., Any]) -> str:
    return getattr(fn, "__name__", "the function")


def call(fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if any(isinstance(each, eager.Deferred) for each in args):
        return eager.at_once(lambda *given: call(fn, given, kwargs), *args)
    name, found = _name_of(fn), trees.leaves(args)
    if any(map(_tape_of, trees.leaves(kwargs))):
        raise TypeError(f"`{name}` has a `custom_vjp`, so a differentiated argument must be passed by position")
    tape = common_tape(map(_tape_of, found))
    given = trees.map_leaves(lambda leaf: _copy(leaf) if _tape_of(leaf) else leaf, args) if tape else args
    # What it stored in a constant argument would have lost its gradient.
    arrays = [leaf for leaf in trees.leaves((given, kwargs)) if type(leaf) is CudaArray] if tape else []
    frozen = [memory_of(array) for array in arrays if is_inexact(array._element)]
    for memory in frozen:
        memory.frozen_by = name
    try:
        result, pullback = _pair_from(fn, given, kwargs)
    finally:
        for memory in frozen:
            memory.frozen_by = None
    if any(map(_tape_of, trees.leaves(result))):
        raise TypeError(
            f"`{name}` has a `custom_vjp`, but uses a differentiated array that is not an argument; pass it"
        )
    if tape is None:
        return result

    # The pullback may use the results, so the caller gets copies, which it may change.
    result_arrays(result)
    result = trees.map_leaves(_copy, result)
    results = [Place.of(array) for array in trees.leaves(result)]
    sources = [Place.of(leaf) if _tape_of(leaf) else None for leaf in found]
    args_model, result_model = trees.outline(args), trees.outline(result)

    as_they_were = Restorer([given, kwargs, pullback])

    def pull(seeds: list[CudaArray]) -> list[CudaArray | None]:
        with as_they_were.restored():
            return gradients_for(seeds)

    def gradients_for(seeds: list[CudaArray]) -> list[CudaArray | None]:
        gradients = pullback(trees.rebuilt(result_model, map(_copy, seeds)))
        if len(args_model) == 1 and not isinstance(gradients, tuple):
            gradients = (gradients,)
        if not isinstance(gradients, tuple | list) or len(gradients) != len(args_model):
            raise TypeError(
                f"the pullback of `{name}` must return a tuple with a gradient, or None, for each of its "
                f"{len(args_model)} positional arguments"
            )
        subject = f"a gradient from the pullback of `{name}`"
        return [
            _own(as_gradient(each, source.shape, source.element, source.memory.device, subject)) if source else None
            for each, source in zip(trees.leaves_like(args_model, gradients, subject), sources, strict=True)
        ]

    for place in results:
        if is_inexact(place.element):
            tape.activate(place.memory)
    tape.add(Call(results, sources, pull))
    return result


def _own(gradient: CudaArray | None) -> CudaArray | None:
    """The pullback may fill the same array again when it is next called."""
    return None if gradient is None else _copy(gradient)
