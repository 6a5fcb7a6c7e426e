"""map, reduce, scan and filter, written in the kernel language."""

from .selection import compress

__all__ = ["compress"]
