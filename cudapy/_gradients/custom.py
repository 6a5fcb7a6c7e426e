"""Constants, and functions that bring their own gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import CudaArray
from .._programs.ops import eager
from . import trees
from .captured import Restorer, held_by, real
from .memory import Place, is_inexact, memory_of, paused, refuse_change, state, tape_of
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
    return trees.map_leaves(_constant, tree)


def _constant(leaf: Any) -> Any:
    if isinstance(leaf, CudaArray | eager.Deferred):
        return eager.at_once(_copy, leaf)
    if not isinstance(leaf, eager.NUMBERS) and any(map(_tape_of, held_by(leaf))):
        raise TypeError(
            f"`stop_gradient` cannot copy a `{type(leaf).__name__}`, and this one holds a differentiated array; pass "
            "that array, or a list, tuple or dict of arrays"
        )
    return leaf


def _tape_of(value: Any) -> Any:
    return tape_of(value) if type(value) is CudaArray and not state.is_paused else None


def _floats_in(value: Any) -> dict[int, CudaArray]:
    return {id(leaf): leaf for leaf in trees.leaves(value) if type(leaf) is CudaArray and is_inexact(leaf._element)}


def _pair_from(fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> tuple[Any, Callable[[Any], Any]]:
    pair = fn(*args, **kwargs)
    if not (isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])):
        raise TypeError(f"`{_name_of(fn)}` has a `custom_vjp`, so it must return its result and a pullback, as a pair")
    return pair


def _name_of(fn: Callable[..., Any]) -> str:
    return getattr(fn, "__name__", "the function")


def call(fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name, found, named = _name_of(fn), trees.leaves(args), trees.leaves(kwargs)
    if any(isinstance(each, eager.Deferred) for each in found + named):
        return eager.at_once(lambda *leaves: call(fn, *trees.rebuilt((args, kwargs), leaves)), *found, *named)
    if any(map(_tape_of, named)):
        raise TypeError(f"`{name}` has a `custom_vjp`, so a differentiated argument must be passed by position")
    tape = common_tape(map(_tape_of, found))
    given = trees.map_leaves(lambda leaf: _copy(leaf) if _tape_of(leaf) else leaf, args) if tape else args
    # What it stored in a constant argument would have lost its gradient.
    held = _floats_in((given, kwargs)) if tape else {}
    frozen = [memory_of(array) for array in held.values()]
    as_they_were = Restorer(name, [fn, args, kwargs] if tape else None)
    for memory in frozen:
        memory.frozen_by = name
    try:
        result, pullback = _pair_from(fn, given, kwargs)
    finally:
        for memory in frozen:
            memory.frozen_by = None
    if any(_tape_of(real(leaf)) for leaf in trees.leaves(result)):
        raise TypeError(
            f"`{name}` has a `custom_vjp`, but uses a differentiated array that is not an argument; pass it"
        )
    if tape is None:
        return result
    if _floats_in((given, kwargs)).keys() - held.keys():
        refuse_change(name)

    # The pullback may use the results, so the caller gets copies, which it may change.
    result = trees.map_leaves(real, result)
    result_arrays(result)
    result = trees.map_leaves(_copy, result)
    results = [Place.of(array) for array in trees.leaves(result)]
    sources = [Place.of(leaf) if _tape_of(leaf) else None for leaf in found]
    args_model, result_model = trees.outline(args), trees.outline(result)

    as_they_were.save([given, kwargs, pullback])

    def pull(seeds: list[CudaArray]) -> list[CudaArray | None]:
        seeds = list(map(_copy, seeds))  # First, since one may be among the arrays that are restored.
        with as_they_were.restored():
            return gradients_for(seeds)

    def gradients_for(seeds: list[CudaArray]) -> list[CudaArray | None]:
        gradients = pullback(trees.rebuilt(result_model, seeds))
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
