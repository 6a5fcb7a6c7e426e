"""`ElementwiseKernel`, as in `pycuda.elementwise`."""

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.c_types import ScalarArg, VectorArg, dtype_to_ctype
from ._pycuda.snippets import ElementwiseKernel

__all__ = ["ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype"]


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
