"""`cuda.In`, `Out` and `InOut`, which say which ways a host array is copied."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays.host_memory import unmasked


class InOut:
    """An argument whose changes come back, as any argument's do."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Out(InOut):
    """The same as `InOut`, so what the kernel does not write keeps its value."""


class In:
    """A host argument that stays as it is, whatever the kernel writes."""

    def __init__(self, value: Any) -> None:
        self.value = value


def without_hints(argument: Any) -> Any:
    """What a launch passes in its place."""
    if isinstance(argument, In) and isinstance(argument.value, np.ndarray | np.void | list):
        value = unmasked(argument.value, "the argument of `cuda.In`")
        return value.copy() if isinstance(value, np.void) else np.array(value)
    return argument.value if isinstance(argument, In | InOut) else argument
