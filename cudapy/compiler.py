"""`SourceModule`, where PyCUDA has it."""

from ._raw.modules import SourceModule

__all__ = ["SourceModule"]
