"""Stands in for `numba.cuda`: write `from cudapy import cuda`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _public
from . import _device_code, _gpus, _memory, _missing
from ._device_code import *  # noqa: F403
from ._gpus import *  # noqa: F403
from ._memory import *  # noqa: F403

__all__: list[str] = []
__all__ += _device_code.__all__
__all__ += _gpus.__all__
__all__ += _memory.__all__
_public.publish(globals())

if not _TYPE_CHECKING:
    __getattr__ = _missing.find
