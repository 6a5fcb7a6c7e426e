"""Numba's functions on devices, streams and events. Where the current device is the CPU, it stands in as GPU 0."""

from __future__ import annotations

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import _core
from .._errors import CudaError
from .._runtime import streams
from .._runtime.streams import Event, Stream
from .._types.dtypes import HostArray
from . import _attributes, _memory

__all__ = [
    "close",
    "cuda_error",
    "current_context",
    "default_stream",
    "defer_cleanup",
    "detect",
    "event",
    "event_elapsed_time",
    "external_stream",
    "get_current_device",
    "gpus",
    "is_available",
    "is_bfloat16_supported",
    "is_float16_supported",
    "is_supported_version",
    "legacy_default_stream",
    "list_devices",
    "per_thread_default_stream",
    "require_context",
    "select_device",
    "stream",
    "synchronize",
]


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Device:
    """A device and its limits, under the names of CUDA's attributes. `with device:` makes it the current one."""

    supports_float16 = supports_bfloat16 = True

    def __init__(self, name: str) -> None:
        self._name = name
        self._outer: list[str | None] = []
        self.id = int(name.partition(":")[2] or 0)
        # Describing a GPU makes no context on it, since it may be busy.
        properties, self._total_bytes = (
            (_core.device_properties(name), _core.memory_info(name)[1])
            if name == "cpu"
            else _core.gpu_properties(self.id)
        )
        self.name = properties[0].encode()
        self.compute_capability = divmod(properties[1], 10)

    def _attribute(self, number: int) -> int:
        if self._name == "cpu":
            return _attributes.of_cpu(*_core.device_properties("cpu")[2:]).get(number, 0)
        return _core.gpu_attribute(self.id, number)

    def __getattr__(self, name: str) -> int:
        if name not in _attributes.NUMBERS:
            raise AttributeError(f"a Device has no attribute {name!r}", name=name, obj=self)
        return self.__dict__.setdefault(name, self._attribute(_attributes.NUMBERS[name]))  # type: ignore[no-any-return]

    def reset(self) -> None:
        """Waits, and gives unused memory back. Arrays and kernels stay valid."""
        if self._name in _core.started_devices():
            _core.trim(self._name)

    def __enter__(self) -> Device:
        self._outer.append(_core.choose_device(self._name))
        return self

    def __exit__(self, *_: object) -> None:
        _core.choose_device(self._outer.pop())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"<Device {self._name}: {self.name.decode()}>"


class Deallocations:
    """Stands for Numba's list of pending frees. `clear` waits, and gives the device's unused memory back."""

    def __init__(self, device: Device) -> None:
        self.clear = device.reset

    def __len__(self) -> int:
        return 0


class Context:
    """What `current_context()` gives."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.deallocations = Deallocations(device)

    @property
    def memory_manager(self) -> Context:
        """Programs go through it to `deallocations`."""
        return self

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*_core.memory_info(self.device._name)[:2])

    def create_stream(self) -> Stream:
        with self.device:
            return Stream()

    def create_event(self, timing: bool = True) -> Event:
        with self.device:
            return Event(timing)

    def memalloc(self, bytesize: int) -> _core.CudaArray:
        """A device array of bytes."""
        with self.device:
            return _memory.device_array(bytesize, "uint8")

    def memhostalloc(self, bytesize: int, mapped: bool = False, portable: bool = False, wc: bool = False) -> HostArray:
        """A `pinned_array` of bytes."""
        with self.device:
            return _memory.pinned_array(bytesize, "uint8")

    def memallocmanaged(self, bytesize: int, attach_global: bool = True) -> HostArray:
        """A `managed_array` of bytes."""
        with self.device:
            return _memory.managed_array(bytesize, "uint8")

    def synchronize(self) -> None:
        _core.synchronize(self.device._name)

    def reset(self) -> None:
        self.device.reset()


def _device_names() -> list[str]:
    """Starts no GPU."""
    count = 0 if _core.cpu_is_chosen() else _core.gpu_count()
    return [f"gpu:{index}" for index in range(count)] or [_core.device_name(None)]


class DeviceList(Sequence[Device]):
    """The type of `cuda.gpus`."""

    def __len__(self) -> int:
        return len(_device_names())

    def __getitem__(self, index: Any) -> Any:
        names = _device_names()
        if isinstance(index, slice):
            return [Device(name) for name in names[index]]
        if not -len(names) <= operator.index(index) < len(names):
            raise IndexError(f"there is no device {index}; the devices are {', '.join(names)}")
        return Device(names[index])

    @property
    def current(self) -> Device:
        return get_current_device()

    def __repr__(self) -> str:
        return f"<Devices: {', '.join(_device_names())}>"


gpus = DeviceList()


def list_devices() -> DeviceList:
    """The same as `cuda.gpus`."""
    return gpus


def get_current_device() -> Device:
    """This thread's current device."""
    return Device(_core.device_name(None))


def select_device(device_id: int) -> Device:
    """Makes one of `cuda.gpus` this thread's current device."""
    device: Device = gpus[operator.index(device_id)]
    _core.choose_device(device._name)
    return device


def current_context(devnum: int | None = None) -> Context:
    """For `get_memory_info()`."""
    return Context(get_current_device() if devnum is None else gpus[devnum])


def is_available() -> bool:
    """Whether there is a device to run kernels on. The CPU counts; `cp.current_device()` tells which it is."""
    return cuda_error() is None


def cuda_error() -> str | None:
    """Why there is no device to run kernels on, or None."""
    try:
        _device_names()
    except CudaError as error:
        return str(error)
    return None


def is_supported_version() -> bool:
    """True, since cudapy needs no CUDA runtime."""
    return True


def is_float16_supported() -> bool:
    """True, on every device."""
    return True


def is_bfloat16_supported() -> bool:
    """True, on every device."""
    return True


def require_context(fn: Callable[..., Any]) -> Callable[..., Any]:
    """The function itself, since a device starts when it is first used."""
    return fn


def detect() -> bool:
    """Prints the devices, and says whether there are any."""
    devices = list(gpus) if is_available() else []
    on_cpu = any(device._name == "cpu" for device in devices)
    print("Found the CPU device, which stands in for CUDA devices" if on_cpu else f"Found {len(devices)} CUDA devices")
    for device in devices:
        major, minor = device.compute_capability
        print(f"id {device.id}  {device.name.decode()}" + (f"  compute capability {major}.{minor}" if major else ""))
    return bool(devices)


def synchronize() -> None:
    """Waits for the current device."""
    _core.synchronize(None)


def close() -> None:
    """Waits for the current device and gives its unused memory back. Arrays and kernels stay valid."""
    _core.trim(None)


@contextlib.contextmanager
def defer_cleanup() -> Iterator[None]:
    """Does nothing, since freeing an array never waits for the device."""
    yield


def stream() -> Stream:
    """A new stream on the current device."""
    return Stream()


def default_stream() -> Stream:
    """The current device's default stream."""
    return streams.wrap_handle(0, _core.device_name(None))


legacy_default_stream = default_stream


_own_streams = threading.local()


def per_thread_default_stream() -> Stream:
    """A stream on the current device, which is the same at each call from this thread."""
    made: dict[str, Stream] = vars(_own_streams)
    name = _core.device_name(None)
    return made.get(name) or made.setdefault(name, Stream())


def external_stream(ptr: int) -> Stream:
    """The stream of a raw handle, which must stay valid while arrays that were used on it live."""
    return Stream(ptr) if ptr else default_stream()


def event(timing: bool = True) -> Event:
    """A new event on the current device."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds between two recorded events."""
    return evtstart.elapsed_time(evtend)
