"""Devices and contexts, under PyCUDA's names."""

from __future__ import annotations

import operator
import threading
from typing import Any

from .. import _core
from .._errors import CudaError
from .._runtime import devices
from ..cuda import _gpus
from .flags import device_attribute, limit


class Device:
    """The GPU of that number. Where the current device is the CPU, it stands in as number 0."""

    def __init__(self, number: int) -> None:
        self._device: _gpus.Device = _gpus.list_devices()[operator.index(number)]

    @staticmethod
    def count() -> int:
        """How many there are."""
        return len(_gpus.list_devices())

    def name(self) -> str:
        """The model."""
        return self._device.name.decode()

    def compute_capability(self) -> tuple[int, int]:
        """The major and the minor number; (0, 0) for the CPU."""
        return self._device.compute_capability

    def total_memory(self) -> int:
        """In bytes."""
        return self._device._total_bytes

    def pci_bus_id(self) -> str:
        """As `nvidia-smi` prints it."""
        device = self._device
        return f"{device.PCI_DOMAIN_ID:04X}:{device.PCI_BUS_ID:02X}:{device.PCI_DEVICE_ID:02X}.0"

    def get_attribute(self, attribute: int) -> int:
        """The value of a `device_attribute`. It is also an attribute of the device, in lower case."""
        return self._device._attribute(operator.index(attribute))

    def get_attributes(self) -> dict[Any, int]:
        """The value of every `device_attribute`."""
        return {attribute: self.get_attribute(attribute) for attribute in device_attribute}

    def retain_primary_context(self) -> Context:
        """Its context, which `push` makes current."""
        return Context(self)

    def make_context(self, flags: int = 0) -> Context:
        """Makes this the thread's current device, until the result's `pop`."""
        context = Context(self)
        context.push()
        return context

    def __getattr__(self, name: str) -> int:
        if name.upper() not in device_attribute.__members__:
            raise AttributeError(f"a Device has no attribute {name!r}", name=name, obj=self)
        return self.get_attribute(device_attribute[name.upper()])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._device == other._device

    def __hash__(self) -> int:
        return hash(self._device)

    def __repr__(self) -> str:
        return f"<Device {self._device.id}: {self.name()}>"


class _Stack(threading.local):
    def __init__(self) -> None:
        # Each pushed context, and the device that was chosen before it.
        self.pushed: list[tuple[Context, str | None]] = []


_stack = _Stack()


class Context:
    """Stands for a device's primary context, the only one that cudapy uses. Memory and modules outlive it."""

    def __init__(self, device: Device | None = None) -> None:
        self._device = device or Context.get_device()

    def push(self) -> None:
        """Makes its device this thread's current one."""
        _stack.pushed.append((self, _core.choose_device(self._device._device._name)))

    @staticmethod
    def pop() -> None:
        """Undoes this thread's latest `push`, if there is one."""
        if _stack.pushed:
            _core.choose_device(_stack.pushed.pop()[1])

    def detach(self) -> None:
        """Pops it, if it is current."""
        if _stack.pushed and _stack.pushed[-1][0] is self:
            self.pop()

    @staticmethod
    def get_current() -> Context:
        """That of the current device."""
        current = Context()
        return next((pushed for pushed, _ in _stack.pushed[-1:] if pushed == current), current)

    attach = get_current

    @staticmethod
    def synchronize() -> None:
        """The same as `cp.synchronize()`."""
        devices.synchronize()

    @staticmethod
    def get_device() -> Device:
        """The current device."""
        return Device(_gpus.get_current_device().id)

    @staticmethod
    def set_limit(which: int, value: int) -> None:
        """Sets a `limit` of the current GPU, in bytes. The stack only grows."""
        if operator.index(value) < 0:
            raise ValueError(f"a limit is a number of bytes, and cannot be {value}")
        _core.set_context_limit(None, int(limit(which)), operator.index(value))

    @staticmethod
    def set_cache_config(config: int) -> None:
        """A hint, which is left to the driver."""

    set_shared_config = set_cache_config

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self._device == other._device

    def __hash__(self) -> int:
        return hash(self._device)


def init(flags: int = 0) -> None:
    """Finds the devices, which their first use would do too."""
    Device.count()


def mem_get_info() -> tuple[int, int]:
    """The current device's free and total memory, in bytes."""
    return _core.memory_info(None)[:2]


def get_version() -> tuple[int, int, int]:
    """NVRTC's version, as in (13, 0, 0). Where the CPU device has no NVRTC, the oldest that cudapy works with."""
    try:
        version = _core.nvrtc_info()[1]
    except CudaError:
        if _core.device_name(None) != "cpu":
            raise
        version = 12000
    return version // 1000, version % 1000 // 10, 0


def get_driver_version() -> int:
    """The newest CUDA that the driver supports, as in 13000. On the CPU device, that of `get_version`."""
    return _core.driver_version(_core.device_name(None)) or 1000 * get_version()[0] + 10 * get_version()[1]
