"""Other libraries' arrays, through DLPack or `__cuda_array_interface__`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._runtime import streams
from .._types import dtypes
from .._types.dtypes import HostArray
from .host_memory import address_of, as_array, contiguous_steps

_DLPACK_GPU_TYPES = (2, 13)  # Device and managed memory.
_DLPACK_VERSION = (1, 1)
LEGACY_STREAM = 1


def is_torch_type(cls: type) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)  # Another thread may be halfway through the import.
    return tensor is not None and issubclass(cls, tensor)


def is_on_gpu(data: Any) -> bool:
    if isinstance(data, np.ndarray | int | float | list):
        return False
    if is_torch_type(type(data)):
        return bool(data.is_cuda)
    if hasattr(type(data), "__dlpack_device__"):
        return data.__dlpack_device__()[0] in _DLPACK_GPU_TYPES
    return _interface_of(data) is not None


def _interface_of(data: Any) -> Any:
    """Passes over `__getattr__`, by which a kernel's captured objects may answer anything."""
    try:
        return object.__getattribute__(data, "__cuda_array_interface__")
    except AttributeError:
        return None


def import_array(data: Any, subject: str) -> tuple[CudaArray, int] | None:
    """A view of the array, and the handle of the stream in whose order it is valid; None if it is no such array."""
    if isinstance(data, type):
        return None
    if is_torch_type(type(data)):
        return _import_tensor(data, subject)
    has_dlpack = hasattr(type(data), "__dlpack__")
    # JAX's arrays are immutable, which its DLPack capsules do not say.
    is_jax = type(data).__module__.partition(".")[0] in ("jax", "jaxlib")
    if not is_jax and (not has_dlpack or is_on_gpu(data)):
        # Of the two protocols, only this one tells us the producer's stream.
        interface = _interface_of(data)
        if interface is not None and (not has_dlpack or _says_all(interface)):
            return import_interface(interface, data, subject)
    if not has_dlpack:
        return None
    if not is_on_gpu(data):
        return _import_dlpack(data, None, read_only=is_jax), 0
    handle = 0 if _core.is_recording() else streams.current_stream(f"gpu:{data.__dlpack_device__()[1]}").handle
    return _import_dlpack(data, handle or LEGACY_STREAM, read_only=is_jax), handle


def _says_all(interface: Mapping[str, Any]) -> bool:
    return interface.get("stream") is not None and interface["typestr"][1:] != "V2"


def _import_dlpack(data: Any, stream: int | None, *, read_only: bool = False) -> CudaArray:
    options = {} if stream is None else {"stream": stream}
    try:
        capsule = data.__dlpack__(**options, max_version=_DLPACK_VERSION)
    except TypeError:
        capsule = data.__dlpack__(**options)
    return _core.import_dlpack(capsule, read_only)


def _import_tensor(tensor: Any, subject: str) -> tuple[CudaArray, int]:
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise TypeError(f"{subject} requires a gradient, which a kernel does not record; pass `tensor.detach()`")
    if tensor.is_conj() or tensor.is_neg():
        raise TypeError(f"{subject} is a lazily conjugated or negated view; pass `tensor.resolve_conj().resolve_neg()`")
    if tensor.layout != torch.strided or tensor.device.type not in ("cpu", "cuda"):
        raise TypeError(f"{subject} is not a dense tensor on the CPU or a CUDA GPU; use `to_dense()` or `to(device)`")
    handle = torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else 0
    return _core.import_dlpack(torch.utils.dlpack.to_dlpack(tensor), False), handle


def _interface_element(interface: Mapping[str, Any]) -> _types.Element:
    dtype = np.dtype(interface["typestr"])
    fields = interface.get("descr") or [("", "")]
    if dtype.kind == "V" and any(field[0] for field in fields):
        dtype = np.lib.format.descr_to_dtype(fields)
    elif dtype == "V2":
        return _types.bfloat16
    if dtypes.native(dtype) != dtype:
        raise TypeError(f"a device cannot use the byte-swapped dtype {dtype}; convert the array with `astype`")
    return _types.element_of_dtype(dtype)


def _whole_steps(shape: tuple[int, ...], strides: Any, itemsize: int) -> tuple[int, ...] | None:
    if strides is None or 0 in shape:
        return contiguous_steps(shape)
    if any(stride % itemsize for extent, stride in zip(shape, strides, strict=True) if extent > 1):
        return None
    return tuple(stride // itemsize for stride in strides)


def _device_of_empty(owner: Any) -> str:
    """An empty array has no address to ask about. If it names no device either, a launch moves it to its own."""
    if hasattr(type(owner), "__dlpack_device__") and is_on_gpu(owner):
        return _core.device_name(f"gpu:{owner.__dlpack_device__()[1]}")
    return _core.device_name(None)


def import_interface(interface: Mapping[str, Any], owner: object, subject: str) -> tuple[CudaArray, int]:
    if interface.get("mask") is not None:
        raise TypeError(f"{subject} has a mask, which a kernel would ignore; pass its data and its mask apart")
    if interface.get("stream") == 0:
        raise ValueError(f"the `__cuda_array_interface__` of {subject} has the stream 0, which the protocol forbids")
    element, shape = _interface_element(interface), tuple(interface["shape"])
    steps = _whole_steps(shape, interface.get("strides"), element.itemsize)
    if steps is None:
        raise TypeError(f"the strides of {subject} are not whole numbers of elements; pass a contiguous copy")
    address, read_only = interface["data"]
    device = _device_of_empty(owner) if 0 in shape else _core.device_of_pointer(address or 0)
    if device is None:
        raise TypeError(f"the `__cuda_array_interface__` of {subject} does not point to memory that a GPU can reach")
    array = _core.wrap(address or 0, element, shape, steps, read_only, device, owner)
    # No work is pending on an empty array, and its stream may be of another device.
    return array, (array.size and interface.get("stream")) or streams.current_stream(device).handle


def follow_producer(array: CudaArray, handle: int, stream: Any) -> CudaArray:
    """Makes a stream of ours wait for the producer's, and notes it as a user of the memory."""
    if array.device != "cpu":
        streams.as_stream(stream, array.device).wait(streams.wrap_handle(handle, array.device))
        _core.acquire(array, stream)
    return array


def wrap(data: Any, stream: Any = None) -> CudaArray | None:
    """A view of the array, valid in the order of the given or the current stream."""
    found = import_array(data, "the array")
    return None if found is None else follow_producer(*found, stream)


def hold_back_producer(data: Any, stream: Any = None) -> None:
    """Call after queuing a copy from any data: if it is another library's, its later writes must follow the copy."""
    if isinstance(data, CudaArray | np.ndarray):
        return
    if not is_on_gpu(data):
        if hasattr(type(data), "__dlpack__") and "cpu" in _core.started_devices():
            _core.synchronize("cpu")  # A host array has no stream that could do the waiting.
    elif (found := import_array(data, "the array")) is not None:
        array, handle = found
        streams.wrap_handle(handle, array.device).wait(streams.as_stream(stream, array.device))


def wrap_host(array: HostArray, address: int | None = None, device: str = "cpu") -> CudaArray | None:
    """A view of a NumPy array's own memory; None if a kernel could not use it as it lies."""
    steps = _whole_steps(array.shape, array.strides, array.itemsize or 1)
    if steps is None or dtypes.native(array.dtype) != array.dtype:
        return None
    try:
        at = address_of(array) if address is None else address
        return _core.wrap(at, array.dtype, array.shape, steps, not array.flags.writeable, device, array)
    except TypeError:
        return None


def share_with_device(host: Any, device: str, name: str, sharer: str) -> CudaArray:
    """For a launch's host array whose memory is also that of the device array `sharer`."""
    shared = wrap_host(as_array(host, f"`{name}`"), None, device)
    if shared is None:
        raise TypeError(
            f"`{name}` shares memory with the device array `{sharer}`, but is misaligned or byte-swapped; pass a copy"
        )
    return shared
