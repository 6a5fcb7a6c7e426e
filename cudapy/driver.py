"""Hand-written CUDA C, as with `pycuda.driver`."""

from . import _errors, _public
from ._errors import CompileError
from ._pycuda import arrays as _arrays  # noqa: F401 - It gives arrays their `gpudata`.
from ._pycuda import missing as _missing
from ._pycuda.devices import Context, Device, get_driver_version, get_version, init, mem_get_info
from ._pycuda.flags import (
    compute_mode,
    ctx_flags,
    device_attribute,
    event_flags,
    func_cache,
    function_attribute,
    host_alloc_flags,
    limit,
    mem_attach_flags,
    mem_host_register_flags,
    shared_config,
)
from ._pycuda.functions import Function
from ._pycuda.host_memory import (
    aligned_zeros,
    aligned_zeros_like,
    pagelocked_zeros,
    pagelocked_zeros_like,
    register_host_memory,
)
from ._pycuda.memory import (
    DeviceAllocation,
    In,
    InOut,
    Out,
    PointerHolderBase,
    from_device,
    from_device_like,
    mem_alloc,
    mem_alloc_like,
    mem_alloc_pitch,
    memcpy_dtod,
    memcpy_dtoh,
    memcpy_dtoh_async,
    memcpy_htod,
    memcpy_htod_async,
    memcpy_peer,
    memset_d8,
    memset_d16,
    memset_d32,
    to_device,
)
from ._pycuda.modules import SourceModule
from ._pycuda.streams import Event, Stream

__all__ = [
    "CompileError",
    "Context",
    "Device",
    "DeviceAllocation",
    "Error",
    "Event",
    "Function",
    "In",
    "InOut",
    "LaunchError",
    "LogicError",
    "Out",
    "PointerHolderBase",
    "SourceModule",
    "Stream",
    "aligned_empty",
    "aligned_empty_like",
    "aligned_zeros",
    "aligned_zeros_like",
    "compute_mode",
    "ctx_flags",
    "device_attribute",
    "event_flags",
    "from_device",
    "from_device_like",
    "func_cache",
    "function_attribute",
    "get_driver_version",
    "get_version",
    "host_alloc_flags",
    "init",
    "limit",
    "managed_empty",
    "managed_empty_like",
    "managed_zeros",
    "managed_zeros_like",
    "mem_alloc",
    "mem_alloc_like",
    "mem_alloc_pitch",
    "mem_attach_flags",
    "mem_get_info",
    "mem_host_register_flags",
    "memcpy_dtod",
    "memcpy_dtod_async",
    "memcpy_dtoh",
    "memcpy_dtoh_async",
    "memcpy_htod",
    "memcpy_htod_async",
    "memcpy_peer",
    "memcpy_peer_async",
    "memset_d8",
    "memset_d8_async",
    "memset_d16",
    "memset_d16_async",
    "memset_d32",
    "memset_d32_async",
    "pagelocked_empty",
    "pagelocked_empty_like",
    "pagelocked_zeros",
    "pagelocked_zeros_like",
    "register_host_memory",
    "shared_config",
    "to_device",
]

Error = _errors.CudaPyError
LogicError = LaunchError = RuntimeError = _errors.CudaError
MemoryError = _errors.OutOfMemoryError

aligned_empty = aligned_zeros
aligned_empty_like = aligned_zeros_like
pagelocked_empty = managed_empty = managed_zeros = pagelocked_zeros
pagelocked_empty_like = managed_empty_like = managed_zeros_like = pagelocked_zeros_like
memcpy_dtod_async = memcpy_dtod
memcpy_peer_async = memcpy_peer
memset_d8_async = memset_d8
memset_d16_async = memset_d16
memset_d32_async = memset_d32


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
