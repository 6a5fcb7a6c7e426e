"""What every system pays before its first result: Python, NumPy, the driver and a context."""

import ctypes

import numpy  # noqa: F401

driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
