"""One Fourier transform, by cuFFT or NumPy."""

from __future__ import annotations

import ctypes
import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from ... import _types
from ..._arrays import transfers
from ..._core import CudaArray
from ..._runtime.differentiation import has_rule
from ..primitives.operands import empty
from . import libraries

MOST_AXES = 3
_MOST_IDLE_PLANS = 64
_FORWARD, _INVERSE = -1, 1
# By the types of the source and the result: cuFFT's name, and its cufftType.
_KINDS = {
    ("complex64", "complex64"): ("C2C", 0x29),
    ("float32", "complex64"): ("R2C", 0x2A),
    ("complex64", "float32"): ("C2R", 0x2C),
    ("complex128", "complex128"): ("Z2Z", 0x69),
    ("float64", "complex128"): ("D2Z", 0x6A),
    ("complex128", "float64"): ("Z2D", 0x6C),
}
_COUNTERPARTS = {"float32": "complex64", "float64": "complex128", "complex64": "float32", "complex128": "float64"}


class _Layout(NamedTuple):
    device: str
    kind: int
    lengths: tuple[int, ...]
    outer: int
    inner: int


class _Plan(NamedTuple):
    handle: ctypes.c_int
    work_bytes: int


# The least recently used come first. A thread has a plan to itself while it makes calls.
_idle_plans: list[tuple[_Layout, _Plan]] = []
_lock = threading.Lock()


@has_rule("transform")
def transform(source: CudaArray, inverse: bool, real_length: int | None = None) -> CudaArray:
    """Over all axes but the first and the last of a contiguous array, one of which has the extent 1. It is not scaled.

    A real source gives the lower half of the last transformed axis. With `real_length`, the source is such a half and
    is overwritten, and the result is real. For both, the last axis must be the one of extent 1.
    """
    outer, *lengths, inner = source.shape
    element, shape = source.elemType(), source.shape
    if real_length is not None:
        lengths[-1] = real_length
        element, shape = _types.SCALARS[_COUNTERPARTS[element.name]], (outer, *lengths, inner)
    elif element.name.startswith("float"):
        element, shape = _types.SCALARS[_COUNTERPARTS[element.name]], (*shape[:-2], shape[-2] // 2 + 1, inner)
    if not libraries.serve(source):
        return transfers.upload(
            _by_numpy(source.toHost(), lengths, inverse, real_length).astype(element), element, "cpu"
        )
    if source._address % max(source.itemsize, element.itemsize):  # cuFFT reads real numbers in pairs.
        source = source.copy()
    result = empty(shape, element, source)
    name, kind = _KINDS[source.elemType().name, element.name]
    direction = [_INVERSE if inverse else _FORWARD] if element is source._element else []
    _execute(_Layout(source.device, kind, tuple(lengths), outer, inner), f"cufftExec{name}", source, result, *direction)
    return result


def _by_numpy(source: Any, lengths: list[int], inverse: bool, real_length: int | None) -> Any:
    function: Any = np.fft.ifftn if inverse else np.fft.fftn
    if real_length is not None or source.dtype.kind == "f":
        function = np.fft.irfftn if inverse else np.fft.rfftn
    with np.errstate(all="ignore"):
        return function(source, lengths, range(1, source.ndim - 1), "forward" if inverse else "backward")


def _execute(layout: _Layout, name: str, source: CudaArray, *arguments: Any) -> None:
    call, stream = functools.partial(libraries.call, libraries.FFT, layout.device), libraries.stream_of(layout.device)
    plan = _take_idle(layout) or _new_plan(layout)
    try:
        # Each call has a workspace of its own, so a plan holds little memory and serves any stream.
        workspace = empty(max(plan.work_bytes, 1), _types.uint8, source)
        call(libraries.FFT.set_stream, plan.handle, stream)
        call("cufftSetWorkArea", plan.handle, workspace)
        call(name, plan.handle, source, *arguments)
    finally:
        _give_back(layout, plan)


def _take_idle(layout: _Layout) -> _Plan | None:
    with _lock:
        for place in reversed(range(len(_idle_plans))):
            if _idle_plans[place][0] == layout:
                return _idle_plans.pop(place)[1]
    return None


def _give_back(layout: _Layout, plan: _Plan) -> None:
    with _lock:
        _idle_plans.append((layout, plan))
        oldest = _idle_plans.pop(0) if len(_idle_plans) > _MOST_IDLE_PLANS else None
    if oldest:
        libraries.drain(oldest[0].device)
        libraries.call(libraries.FFT, oldest[0].device, "cufftDestroy", oldest[1].handle)


def _new_plan(layout: _Layout) -> _Plan:
    call, long = functools.partial(libraries.call, libraries.FFT, layout.device), ctypes.c_longlong
    handle, work_bytes, lengths = ctypes.c_int(), ctypes.c_size_t(), (long * len(layout.lengths))(*layout.lengths)
    # The extents in memory, the step between elements and that between transforms. None means contiguous.
    spacing = (lengths, long(layout.inner), long(1)) if layout.inner > 1 else (None, long(1), long(math.prod(lengths)))
    call(libraries.FFT.create, ctypes.byref(handle))
    try:
        call("cufftSetAutoAllocation", handle, 0)
        call(
            "cufftMakePlanMany64",
            *(handle, len(lengths), lengths, *spacing, *spacing),
            *(layout.kind, long(layout.outer * layout.inner), ctypes.byref(work_bytes)),
        )
    except BaseException:
        call("cufftDestroy", handle)
        raise
    return _Plan(handle, work_bytes.value)
