"""Linear algebra: cuBLAS and cuSOLVER on a GPU, NumPy on the CPU device. Operands may be lists or any arrays."""

from typing import Any as _Any

from . import _public
from ._programs.functional import dot, inv, solve

__all__ = ["dot", "inv", "solve"]


def __getattr__(name: str) -> _Any:
    from ._programs import routines

    return routines.load(globals(), name)


def __dir__() -> list[str]:
    from ._programs import routines

    return routines.listing(globals())


_public.publish(globals())
