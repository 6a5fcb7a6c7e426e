"""Hand-written CUDA C, as with `pycuda.driver`."""

from . import _public
from ._pycuda.devices import Context, Device, device_attribute, init, mem_get_info
from ._pycuda.functions import Function
from ._pycuda.memory import (
    DeviceAllocation,
    In,
    InOut,
    Out,
    from_device,
    mem_alloc,
    memcpy_dtoh,
    memcpy_htod,
    to_device,
)
from ._pycuda.modules import SourceModule
from ._runtime.streams import Stream

__all__ = [
    "Context",
    "Device",
    "DeviceAllocation",
    "Function",
    "In",
    "InOut",
    "Out",
    "SourceModule",
    "Stream",
    "device_attribute",
    "from_device",
    "init",
    "mem_alloc",
    "mem_get_info",
    "memcpy_dtoh",
    "memcpy_htod",
    "to_device",
]
_public.publish(globals())
