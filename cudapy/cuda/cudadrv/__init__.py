"""The classes and errors that programs import from `numba.cuda.cudadrv`."""

from .. import _missing

__getattr__ = _missing.getattr_of("cuda.cudadrv")
