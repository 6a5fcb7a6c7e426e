"""`SourceModule`, where PyCUDA has it."""

from .driver import SourceModule

__all__ = ["SourceModule"]
