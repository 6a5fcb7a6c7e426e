"""Tells of a change to a device array: a fused function, whose deferred steps may have yet to read it, and loops."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

# The `Trace` of the fused function that this thread is running, if any.
CURRENT: contextvars.ContextVar[Any] = contextvars.ContextVar("trace", default=None)
# One for each loop that is stepping through a copy of an array.
LISTENERS: set[Callable[[object], None]] = set()


def before_change(array: object = None) -> None:
    """Anything but a CudaArray stands for all arrays. The extension calls this for what a launch writes."""
    if (trace := CURRENT.get()) is not None:
        trace.flush_readers_of(array)
    if LISTENERS:
        for listener in tuple(LISTENERS):
            listener(array)
