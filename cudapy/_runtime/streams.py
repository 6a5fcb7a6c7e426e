"""Streams and events."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

from .. import _core


class _Blocks(threading.local):
    def __init__(self) -> None:
        # For each open `with stream:`, the stream and the device that was chosen before.
        self.open: list[tuple[Stream, str | None]] = []


_blocks = _Blocks()


class Stream:
    """A queue of work on the current device. Work on one stream runs in order; different streams may overlap.

    `Stream(other)` stands for a stream of PyTorch, CuPy or another library. Inside `with stream:`, this thread's
    launches and copies go to the stream unless they name another.
    """

    __slots__ = ("__weakref__", "_device", "_native")

    def __init__(self, other: Any = None) -> None:
        self._device: str
        self._native: object
        if other is None:
            self._device = _core.device_name(None)
            self._native = _core.new_stream(self._device)
        else:
            wrapped = as_stream(other, _device_of_stream(other))
            self._device, self._native = wrapped._device, wrapped._native

    @property
    def device(self) -> str:
        """The name of the stream's device."""
        return self._device

    @property
    def handle(self) -> int:
        """The `CUstream`, for other libraries; 0 for the default stream."""
        return _core.stream_handle(self._native)

    def synchronize(self) -> None:
        """Waits for the work queued so far."""
        _core.stream_wait(self._native)

    def query(self) -> bool:
        """Whether the work queued so far has finished."""
        return _core.stream_done(self._native)

    def wait(self, other: Any) -> None:
        """Makes later work on this stream follow an event, or what is queued on another stream. Does not block."""
        if isinstance(other, Event):
            other.wait(self)
        else:
            _core.stream_run_after(self._native, as_stream(other, self._device)._native)

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        """Numba's: waits for the work queued so far, then calls `callback(stream, 0, arg)`."""
        self.synchronize()
        callback(self, 0, arg)

    def async_done(self) -> Any:
        """Numba's: a future of `asyncio` that gives this stream once the work queued so far has finished."""
        import asyncio

        with self:
            done = Event(timing=False)
            done.record(self)

        def wait() -> Stream:
            done.synchronize()
            return self

        return asyncio.get_running_loop().run_in_executor(None, wait)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Waits for the stream at the end of a `with` block."""
        yield self
        self.synchronize()

    def __enter__(self) -> Self:
        _blocks.open.append((self, _core.choose_device(self._device)))
        _core.choose_stream(self._native)
        return self

    def __exit__(self, *_: object) -> None:
        _core.choose_stream(_blocks.open[-2][0]._native if len(_blocks.open) > 1 else None)
        _core.choose_device(_blocks.open.pop()[1])

    def __cuda_stream__(self) -> tuple[int, int]:
        if self._device == "cpu":
            raise TypeError("a stream of the CPU device is not a CUDA stream")
        return 0, self.handle

    def __int__(self) -> int:
        return self.handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and (self._device, self.handle) == (other._device, other.handle)

    def __hash__(self) -> int:
        return hash((self._device, self.handle))

    def __repr__(self) -> str:
        return f"<Stream {self.handle or 'default'} on {self._device}>"


class Event:
    """A point in a stream of the current device, to wait for or to time. `with Event() as timer:` times a block."""

    __slots__ = ("__weakref__", "_device", "_native", "_start")

    def __init__(self, timing: bool = True) -> None:
        self._device = _core.device_name(None)
        self._native = _core.new_event(self._device, timing)
        self._start: Event | None = None

    @property
    def handle(self) -> int:
        """The `CUevent`, for other libraries."""
        return _core.event_handle(self._native)

    def record(self, stream: Any = None) -> None:
        """Marks the end of the work queued so far on the given or the current stream."""
        _core.event_record(self._native, as_stream(stream, self._device)._native)

    def wait(self, stream: Any = None) -> None:
        """Makes later work on the given or the current stream follow the marked point. Does not block."""
        _core.event_hold_back(self._native, as_stream(stream, self._device)._native)

    def synchronize(self) -> None:
        """Waits for the marked point."""
        _core.event_wait(self._native, self._device)

    def query(self) -> bool:
        """Whether the marked point has been reached."""
        return _core.event_done(self._native)

    def elapsed_time(self, evtend: Event | None = None) -> float:
        """Waits, and gives the milliseconds from this event to a later one, or else those of its `with` block."""
        start, end = (self._start, self) if evtend is None else (self, evtend)
        if start is None or not isinstance(end, Event):
            raise TypeError("pass the event that ends the interval, or time a block by `with cp.Event() as timer:`")
        end.synchronize()
        return _core.event_milliseconds(start._native, end._native)

    def __enter__(self) -> Self:
        self._start = Event()
        self._start.record()
        return self

    def __exit__(self, *_: object) -> None:
        self.record()

    def __repr__(self) -> str:
        return f"<Event on {self._device}>"


def wrap_native(native: object, device: str) -> Stream:
    stream = Stream.__new__(Stream)
    stream._device, stream._native = device, native
    return stream


def current_stream(device: str) -> Stream:
    return wrap_native(_core.current_stream(device), device)


def wrap_handle(handle: int, device: str, owner: object = None) -> Stream:
    """The handle must stay valid as long as `owner` lives, or without one, as long as the result is used."""
    native = _core.wrap_stream(device, handle, owner)
    return wrap_native(native, _core.stream_device(native))


def owner_of_handle(handle: int, device: str) -> object | None:
    """The object that keeps another library's stream alive, if we can find it. Without one it cannot be kept."""
    # A package gains its `cuda` only when that is complete, and another thread may be importing it.
    cupy_cuda, torch_cuda = (getattr(sys.modules.get(name), "cuda", None) for name in ("cupy", "torch"))
    if cupy_cuda is not None and (stream := cupy_cuda.get_current_stream()).ptr == handle:
        return stream  # type: ignore[no-any-return]
    if torch_cuda is not None and torch_cuda.is_initialized():
        stream = torch_cuda.current_stream(int(device.partition(":")[2]))
        return stream if stream.cuda_stream == handle else None
    return None


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))  # PyTorch's name, then CuPy's.
    if not isinstance(handle, int | None) and hasattr(type(handle), "__index__"):
        handle = handle.__index__()
    if not isinstance(handle, int) or isinstance(handle, bool) or handle < 0:
        raise TypeError(f"expected a cp.Stream, another library's CUDA stream or its handle, not {stream!r}")
    return handle


def _device_of_stream(stream: Any) -> str:
    ordinal = getattr(stream, "device_index", getattr(stream, "device_id", None))
    return _core.device_name(f"gpu:{ordinal}" if isinstance(ordinal, int) and ordinal >= 0 else None)


def as_stream(stream: Any, device: str) -> Stream:
    """What a `stream=` argument means for work on that device."""
    if isinstance(stream, Stream):
        return stream
    if stream is None or (type(stream) is int and stream == 0):
        return current_stream(device)
    handle = _handle_of(stream)
    if device == "cpu" and hasattr(stream, "__cuda_stream__"):
        raise TypeError("the stream belongs to a GPU, but the work is on the CPU device; use a `cp.Stream()`")
    # The driver would crash on a handle that is no address, such as a size of shared memory in the stream's place.
    if device != "cpu" and 2 < handle < 1 << 20:
        raise TypeError(f"{handle} is not the handle of a stream; pass a `cp.Stream()`, or 0 for the current one")
    return wrap_handle(handle, device, stream)
