"""The switches of a profiler that was told to wait for them, as by `nsys profile --capture-range=cudaProfilerApi`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .. import _core
from .._errors import CudaError

__all__ = ["profile_start", "profile_stop", "profiling"]


def _switch(name: str) -> None:
    import ctypes

    _core.synchronize(None)  # Which also starts the device.
    kind, _, index = _core.device_name(None).partition(":")
    if kind == "cpu":
        return
    driver, device, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            raise CudaError(f"{function} failed with CUDA's error {status}")

    with contextlib.ExitStack() as stack:
        call("cuDeviceGet", ctypes.byref(device), int(index))
        call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        stack.callback(call, "cuDevicePrimaryCtxRelease_v2", device)
        call("cuCtxPushCurrent_v2", context)
        stack.callback(call, "cuCtxPopCurrent_v2", ctypes.byref(context))
        call(name)


def profile_start() -> None:
    """Waits for the current device, and has a profiler start recording it. The CPU device has no profiler."""
    _switch("cuProfilerStart")


def profile_stop() -> None:
    """Waits for the current device, and has a profiler stop recording it."""
    _switch("cuProfilerStop")


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Has a profiler record a `with` block."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()
