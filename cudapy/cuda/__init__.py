"""Stands in for `numba.cuda`: write `from cudapy import cuda`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _public
from . import _missing
from ._device_code import *  # noqa: F403
from ._gpus import *  # noqa: F403
from ._jit import jit as jit
from ._memory import *  # noqa: F403
from ._reduce import Reduce as Reduce
from ._reduce import reduce as reduce

_public.publish(globals())

if not _TYPE_CHECKING:
    __getattr__ = _missing.find
