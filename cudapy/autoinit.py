"""Importing this starts the current device, as `pycuda.autoinit` does. It has that `device` and its `context`."""

from . import driver as _driver

__all__ = ["context", "device"]

context = _driver.Context()
device = context.get_device()
