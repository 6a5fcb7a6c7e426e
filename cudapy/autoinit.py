"""Importing this starts a device, as `pycuda.autoinit` does. It has that `device` and its `context`.

The device is the current one, unless `CUDA_DEVICE` gives another's number.
"""

import os as _os

from . import driver as _driver
from . import tools as _tools

__all__ = ["context", "device"]

device = _tools.get_default_device()
context = device.make_context() if _os.environ.get("CUDA_DEVICE", "").strip() else _driver.Context(device)
