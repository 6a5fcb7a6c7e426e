"""Linear algebra: cuBLAS and cuSOLVER on a GPU, NumPy on the CPU device. Operands may be lists or any arrays."""

from . import _public
from ._programs.functional import dot, inv, solve

__all__ = ["dot", "inv", "solve"]
_public.publish(globals())
