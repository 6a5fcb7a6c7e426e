"""`ReductionKernel`, as in `pycuda.reduction`."""

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.snippets import ReductionKernel

__all__ = ["ReductionKernel"]


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
