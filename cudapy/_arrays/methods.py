"""Adds functions to `CudaArray`, a native type whose methods are in Python wherever speed does not matter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .._core import CudaArray

_Function = TypeVar("_Function", bound=Callable[..., Any])


def method(*names: str) -> Callable[[_Function], _Function]:
    def install(function: _Function) -> _Function:
        function.__qualname__ = f"CudaArray.{names[0]}"
        function.__name__ = names[0]
        for name in names:
            setattr(CudaArray, name, function)
        return function

    return install


def attribute(name: str) -> Callable[[_Function], _Function]:
    def install(function: _Function) -> _Function:
        setattr(CudaArray, name, property(function))
        return function

    return install
