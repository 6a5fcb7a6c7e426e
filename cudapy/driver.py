"""Hand-written CUDA C, as with `pycuda.driver`."""

from ._raw.devices import Context, Device, device_attribute, init, mem_get_info
from ._raw.functions import Function
from ._raw.memory import DeviceAllocation, In, InOut, Out, from_device, mem_alloc, memcpy_dtoh, memcpy_htod, to_device
from ._raw.modules import SourceModule
from ._streams import Stream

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
