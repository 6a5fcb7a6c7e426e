"""Tells a running fused function of a change to a device array, which its deferred steps may have yet to read."""

from __future__ import annotations

import contextvars
from typing import Any

# The `Trace` of the fused function that this thread is running, if any.
CURRENT: contextvars.ContextVar[Any] = contextvars.ContextVar("trace", default=None)


def before_change(array: object = None) -> None:
    """Anything but a CudaArray stands for all arrays. The extension calls this for what a launch writes."""
    if (trace := CURRENT.get()) is not None:
        trace.flush_readers_of(array)
