"""Other names for the functions of `cuda` on devices."""

from .. import _missing
from .._gpus import close as reset
from .._gpus import current_context as get_context
from .._gpus import gpus, require_context

__all__ = ["get_context", "gpus", "require_context", "reset"]

__getattr__ = _missing.getattr_of("cuda.cudadrv.devices")
