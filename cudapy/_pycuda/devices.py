"""Devices and their properties, under PyCUDA's names."""

from __future__ import annotations

import enum

from .. import _core
from .._runtime import devices
from ..cuda import _gpus


class device_attribute(enum.IntEnum):
    """What `Device.get_attribute` can tell, with CUDA's numbers."""

    MAX_THREADS_PER_BLOCK = 1
    MAX_BLOCK_DIM_X = 2
    MAX_BLOCK_DIM_Y = 3
    MAX_BLOCK_DIM_Z = 4
    MAX_GRID_DIM_X = 5
    MAX_GRID_DIM_Y = 6
    MAX_GRID_DIM_Z = 7
    MAX_SHARED_MEMORY_PER_BLOCK = 8
    TOTAL_CONSTANT_MEMORY = 9
    WARP_SIZE = 10
    MULTIPROCESSOR_COUNT = 16
    MAX_THREADS_PER_MULTIPROCESSOR = 39
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


class Device:
    """The GPU of that number. Where the current device is the CPU, it stands in as number 0."""

    def __init__(self, number: int) -> None:
        self._device: _gpus.Device = _gpus.list_devices()[number]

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
        return _core.memory_info(self._device._name)[1]

    def get_attribute(self, attribute: int) -> int:
        """The value of a `device_attribute`. It is also an attribute of the device, in lower case."""
        return int(getattr(self._device, device_attribute(attribute).name))

    def get_attributes(self) -> dict[device_attribute, int]:
        """The value of every `device_attribute`."""
        return {attribute: self.get_attribute(attribute) for attribute in device_attribute}

    def __getattr__(self, name: str) -> int:
        if name.upper() not in device_attribute.__members__:
            raise AttributeError(f"a Device has no attribute {name!r}", name=name, obj=self)
        return self.get_attribute(device_attribute[name.upper()])

    def __repr__(self) -> str:
        return f"<Device {self._device.id}: {self.name()}>"


class Context:
    """Stands for the current device's primary context, which is the only one that cudapy uses."""

    @staticmethod
    def synchronize() -> None:
        """The same as `cp.synchronize()`."""
        devices.synchronize()

    @staticmethod
    def get_device() -> Device:
        """The current device."""
        return Device(_gpus.get_current_device().id)


def init() -> None:
    """Starts the current device, which its first use would do too."""
    _core.device_name(None)


def mem_get_info() -> tuple[int, int]:
    """The current device's free and total memory, in bytes."""
    return _core.memory_info(None)[:2]
