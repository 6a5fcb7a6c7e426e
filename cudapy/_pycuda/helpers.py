"""What `pycuda.tools` has for contexts and memory."""

from __future__ import annotations

import functools
import operator
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core
from .._types.dtypes import HostArray
from .devices import Context, Device
from .host_memory import pagelocked_zeros
from .memory import DeviceAllocation, mem_alloc

_memoized: weakref.WeakSet[Any] = weakref.WeakSet()


def get_default_device(default: int | None = None) -> Device:
    """The device that `CUDA_DEVICE` numbers, or else that of `default`, or else the current one."""
    number = os.environ.get("CUDA_DEVICE", "").strip() or default
    if isinstance(number, str) and not number.isdigit():
        raise ValueError(f"CUDA_DEVICE must be the number of a device, not {number!r}")
    return Context.get_device() if number is None else Device(int(number))


def make_default_context(ctx_maker: Callable[[Device], Context] = Device.make_context) -> Context:
    """Makes the default device this thread's current one, until the result's `pop`."""
    return ctx_maker(get_default_device())


def context_dependent_memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    """Remembers a function's results for each device."""
    for_device = functools.cache(lambda device, /, *args, **kwargs: func(*args, **kwargs))
    _memoized.add(for_device)
    return functools.wraps(func)(lambda *args, **kwargs: for_device(_core.device_name(None), *args, **kwargs))


def clear_context_caches() -> None:
    """Forgets all that `context_dependent_memoize` remembers."""
    for function in list(_memoized):
        function.cache_clear()


def init_cuda_context_fixture() -> Iterator[None]:
    """The body of a pytest fixture: the default context is current during the test, whose faults it raises."""
    context = make_default_context()
    try:
        yield
        context.synchronize()
    finally:
        context.detach()


def mark_cuda_test(inner_f: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a test with the default context."""

    @functools.wraps(inner_f)
    def test(*args: Any, **kwargs: Any) -> None:
        for _ in init_cuda_context_fixture():
            inner_f(*args, **kwargs)

    return test


def bitlog2(number: int) -> int:
    """The place of the highest bit that is set."""
    return max(operator.index(number).bit_length() - 1, 0)


class DeviceMemoryPool:
    """Stands for the device's own pool, which all memory comes from."""

    held_blocks = 0

    def __init__(self, leading_bits_in_bin_id: int = 4) -> None:
        self._given: weakref.WeakSet[DeviceAllocation] = weakref.WeakSet()

    def allocate(self, size: int) -> DeviceAllocation:
        """The same as `mem_alloc`."""
        self._given.add(allocation := mem_alloc(size))
        return allocation

    __call__ = allocate

    @property
    def active_blocks(self) -> int:
        """How many of the results of `allocate` are held, and have not been freed."""
        return sum(allocation._memory is not None for allocation in self._given)

    def free_held(self) -> None:
        """Waits, and gives the device's unused memory back."""
        _core.trim(None)

    stop_holding = free_held


class PageLockedMemoryPool:
    """Makes page-locked arrays. It keeps none for reuse."""

    held_blocks = 0

    def allocate(self, shape: Any, dtype: Any, order: str = "C") -> HostArray:
        """The same as `pagelocked_zeros`."""
        return pagelocked_zeros(shape, dtype, order)

    def free_held(self) -> None:
        """Does nothing, since it holds nothing."""

    stop_holding = free_held


class DeviceData:
    """The limits of a device, by default the current one."""

    def __init__(self, dev: Device | None = None) -> None:
        dev = dev or Context.get_device()
        self.max_threads = dev.max_threads_per_block
        self.warp_size = dev.warp_size
        self.warps_per_mp = dev.max_threads_per_multiprocessor // dev.warp_size
        self.thread_blocks_per_mp = dev.max_blocks_per_multiprocessor
        self.registers = dev.max_registers_per_block
        self.shared_memory = dev.max_shared_memory_per_block
