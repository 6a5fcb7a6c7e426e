"""What the rest of the package must ask of `_gradients`, which is imported only when something is differentiated."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .._core import CudaArray

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The module `_gradients.hooks`, while any thread is running a function that is being differentiated.
hooks: Any = None


def is_differentiated(array: CudaArray) -> bool:
    return hooks is not None and bool(hooks.is_differentiated(array))


def as_constants() -> contextlib.AbstractContextManager[None]:
    """Inside it, this thread may read differentiated arrays: for a use that has no gradient, such as printing."""
    return contextlib.nullcontext() if hooks is None else cast(Any, hooks.paused())


def has_rule(name: str, *details: Any) -> Callable[[_Function], _Function]:
    """For a function that is not made of kernels that can be differentiated. `_gradients.rules` has a rule so named."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            if hooks is None:
                return function(*arguments, **options)
            return hooks.call_by_rule(name, details, function, arguments, options)

        return cast(_Function, call)

    return decorate


def note_download(array: CudaArray) -> None:
    """Its elements are about to reach the host as part of another array."""
    if hooks is not None:
        hooks.on_download(array)


def note_fault() -> None:
    """A kernel's fault is about to be raised in this thread."""
    if hooks is not None:
        hooks.on_fault()
