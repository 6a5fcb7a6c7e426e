"""Sends `np.f(a)` to the function of the same name."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._arrays import creation
from ..._core import CudaArray
from .. import functional, routines
from ..ops import eager, functions
from ..ops.ufuncs import refusal
from .calls import is_complex


def _saving(save: Callable[..., None]) -> Callable[..., None]:
    def fetched(value: Any) -> Any:
        return value.toHost() if isinstance(value, CudaArray | eager.Deferred) else value  # type: ignore[union-attr]

    return lambda *args, **kwargs: save(*map(fetched, args), **{name: fetched(v) for name, v in kwargs.items()})


# Those that `routines.find` does not know.
_OTHERS: dict[Any, Callable[..., Any]] = {
    np.where: functions.where,
    np.iscomplexobj: is_complex,
    np.isrealobj: lambda x: not is_complex(x),
    np.linalg.inv: lambda a: eager.at_once(functional.inv, a),
    np.linalg.solve: lambda a, b: eager.at_once(functional.solve, a, b),
    **{getattr(np, name): getattr(creation, name) for name in ("zeros_like", "ones_like", "empty_like", "full_like")},
    **{save: _saving(save) for save in (np.save, np.savez, np.savez_compressed)},
}


@functools.cache
def _counterpart(function: Any) -> tuple[str, Callable[..., Any]]:
    name, found = function.__name__, _OTHERS.get(function)
    # Others of NumPy's modules, and other libraries, have functions of the same names.
    for theirs, ours in ((np, "cudapy"), (np.linalg, "cudapy.linalg"), (np.fft, "cudapy.fft")):
        if getattr(theirs, name, None) is function:
            name, found = f"{ours}.{name}".removeprefix("cudapy."), found or routines.find(ours, name)
            break
    if found is None:
        raise refusal(f"`np.{name}`")
    return name, found


@functools.cache
def _keywords(function: Callable[..., Any]) -> frozenset[str] | None:
    """None if it takes any."""
    parameters = inspect.signature(function).parameters
    return None if any(each.kind is each.VAR_KEYWORD for each in parameters.values()) else frozenset(parameters)


def call(name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for keyword in kwargs:
        if (known := _keywords(function)) is not None and keyword not in known:
            raise refusal(f"`np.{name}` with `{keyword}=`")
    return function(*args, **kwargs)


def numpy_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return call(*_counterpart(function), args, kwargs)
