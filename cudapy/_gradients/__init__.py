"""Gradients. What does the work is imported at first use."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

_Function = Callable[..., Any]


def _load(module: str, function: Any = None, taker: str = "") -> Any:
    if taker and not callable(function):
        raise TypeError(f"{taker} takes a function, not a `{type(function).__name__}`")
    return importlib.import_module(f"{__name__}.{module}")


def _named_as(function: _Function) -> Callable[[_Function], _Function]:
    return functools.wraps(function, updated=())


def value_and_grad(fn: _Function, argnums: int | tuple[int, ...] = 0, has_aux: bool = False) -> _Function:
    """A function with `fn`'s parameters that gives its value and its gradient, as a pair.

    `fn` returns one real number, as an array of one element; with `has_aux`, a pair of that and anything, and then so
    is the value. The gradient is with respect to the argument `argnums`, or is a tuple for a tuple of them.
    """
    transforms = _load("transforms", fn, "value_and_grad")
    transforms.check_argnums(argnums)

    @_named_as(fn)
    def value_and_gradient(*args: Any, **kwargs: Any) -> Any:
        return transforms.value_and_gradient(fn, argnums, has_aux, args, kwargs)

    return value_and_gradient


def grad(fn: _Function, argnums: int | tuple[int, ...] = 0, has_aux: bool = False) -> _Function:
    """Makes a function that gives the gradient of `fn`, which returns one real number as an array of one element.

    argnums: the position of the argument to differentiate; for a tuple of positions, the gradient is a tuple.
    has_aux: `fn` returns `number, anything`, and the new function gives `gradient, anything`.
    """
    _load("transforms", fn, "grad")
    both = value_and_grad(fn, argnums, has_aux)

    @_named_as(fn)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def vjp(fn: _Function, *args: Any, argnums: int | tuple[int, ...] | None = None) -> tuple[Any, _Function]:
    """Calls `fn`, which returns an array or a tuple of them, and gives `result, pullback`.

    `pullback(seed)` takes the gradient of some number with respect to the result, and gives a tuple with that for each
    argument. It has None for an argument that is not of floats, or not in `argnums`. It can be called again.
    """
    pair: tuple[Any, _Function] = _load("transforms", fn, "vjp").vjp(fn, args, argnums)
    return pair


def custom_vjp(fn: _Function) -> _Function:
    """Decorator for a function that returns `result, pullback` itself, as `vjp` does. Callers get only the result."""
    custom = _load("custom", fn, "custom_vjp")

    @_named_as(fn)
    def with_own_gradient(*args: Any, **kwargs: Any) -> Any:
        return custom.call(fn, args, kwargs)

    return with_own_gradient


def checkpoint(fn: _Function) -> _Function:
    """The same function, but under differentiation it keeps only its inputs. The backward pass repeats its launches."""
    checkpoints = _load("checkpoints", fn, "checkpoint")

    @_named_as(fn)
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        with checkpoints.segment():
            return fn(*args, **kwargs)

    return checkpointed


def stop_gradient(x: Any) -> Any:
    """A copy of a device array, or of each in a list, tuple or dict, that `grad` and `vjp` treat as a constant."""
    return _load("custom").constant(x)


def torch_function(fn: _Function) -> _Function:
    """`fn`, a function of device arrays, as a differentiable function of PyTorch's tensors."""
    return _named_as(fn)(_load("pytorch", fn, "torch_function").wrap(fn))
