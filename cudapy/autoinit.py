"""Importing this starts the current device, as `pycuda.autoinit` does. It has that `device` and its `context`."""

from ._raw import devices as _devices

__all__ = ["context", "device"]

context = _devices.Context()
device = context.get_device()
