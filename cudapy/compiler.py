"""`SourceModule`, where PyCUDA has it."""

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.modules import DEFAULT_NVCC_FLAGS
from .driver import SourceModule

__all__ = ["DEFAULT_NVCC_FLAGS", "SourceModule"]


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
