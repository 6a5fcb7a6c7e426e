"""A kernel that is a method, as it is reached through an instance."""

from __future__ import annotations

import functools
from typing import Any

from .._core import Kernel


class BoundKernel:
    """Launches as the kernel does, with the instance as the first argument. All instances share its compiled code."""

    def __init__(self, kernel: Kernel, instance: object) -> None:
        self.__func__, self.__self__ = kernel, instance

    def __call__(self, *threads: Any, **options: Any) -> Any:
        return functools.partial(self.__func__(*threads, **options), self.__self__)

    def __getitem__(self, shape: Any) -> Any:
        return functools.partial(self.__func__[shape], self.__self__)

    def __getattr__(self, name: str) -> Any:
        if name == "__func__":  # A copy that is still being made.
            raise AttributeError(name)
        member = getattr(self.__func__, name)
        if name == "inspect":
            return functools.partial(member, self.__self__)
        if name in ("forall", "tune", "in_python"):
            return lambda *threads, **options: functools.partial(member(*threads, **options), self.__self__)
        return member

    def __repr__(self) -> str:
        return f"<bound {self.__func__!r} of {self.__self__!r}>"
