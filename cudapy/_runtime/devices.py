"""Choosing and waiting for devices, and the cache of their code."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from .. import _core

# A forked child cannot use the GPUs that its parent had started.
_inherited_gpus: set[str] = set()


@contextlib.contextmanager
def device(name: str) -> Iterator[None]:
    """Makes `"cpu"`, `"gpu"` or `"gpu:1"` this thread's current device inside a `with` block."""
    if not isinstance(name, str):
        raise TypeError(f'a device is named by a string such as "cpu", "gpu" or "gpu:1", not by {name!r}')
    previous = _core.choose_device(name)
    try:
        yield
    finally:
        _core.choose_device(previous)


def current_device() -> str:
    """The name of this thread's current device, such as `"cpu"` or `"gpu:0"`."""
    return _core.device_name(None)


def synchronize() -> None:
    """Waits for all queued work, on every device in use, and raises the fault of a kernel if there was one."""
    for name in _core.started_devices():
        if name not in _inherited_gpus:
            _core.synchronize(name)


class CacheInfo(NamedTuple):
    """`hits` and `misses` count this process's loads from disk and its compilations; the rest describe the folder."""

    hits: int
    misses: int
    entries: int
    bytes: int
    folder: str


def cache_info() -> CacheInfo:
    """The state of the disk cache of compiled kernels.

    The result has the `hits` and `misses` of this process, and the cache's `entries`, `bytes` and `folder`.
    """
    return CacheInfo(*_core.cache_info())


def clear_cache() -> None:
    """Deletes every entry of the disk cache."""
    _core.clear_cache()


def _note_fork() -> None:
    _inherited_gpus.update(name for name in _core.started_devices() if name != "cpu")


os.register_at_fork(after_in_child=_note_fork)
