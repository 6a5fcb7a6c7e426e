"""What the runtime needs of the process: its settings at the start, a place for warnings, and an orderly end."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NoReturn

from .. import _core, _source

_FAILED, _INTERRUPTED = 1, 130

# Of the open blocks of `debugging`, which several threads may leave in any order. The latest counts.
_debugging_modes: list[tuple[object, bool, bool]] = []


def start() -> None:
    for folder in sys.path:
        if isinstance(folder, str) and os.path.isdir(os.path.join(folder, "nvidia")):
            _core.add_nvrtc_folder(os.fsencode(os.path.abspath(folder)))
    _source.remember_importers()
    atexit.register(_finish)
    os.register_at_fork(after_in_child=_expect_worker)
    _finish_with_worker()
    _core.set_optimize(os.environ.get("CUDAPY_OPTIMIZE", "").strip().lower() or "auto")
    _core.set_sync(_is_set("CUDAPY_SYNC"))
    if _is_set("CUDAPY_DEBUG"):
        _debugging_modes.append((object(), True, True))
        _apply_debugging()


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


@contextlib.contextmanager
def debugging(races: bool = True, nans: bool = True) -> Iterator[None]:
    """Inside a `with` block, every launch of the process waits for its kernel, and looks for mistakes.

    races: two threads that touch one element with no barrier between them raise `RaceError`.
    nans: the first operation that makes a NaN of operands that are not NaN raises `FloatingPointError`.
    """
    mode = object(), bool(races), bool(nans)
    _debugging_modes.append(mode)
    try:
        _apply_debugging()
        yield
    finally:
        _debugging_modes.remove(mode)
        _apply_debugging()


def _apply_debugging() -> None:
    _, races, nans = _debugging_modes[-1] if _debugging_modes else (None, False, False)
    _core.set_debugging(bool(_debugging_modes), races, nans)


def warn(message: str) -> None:
    """Gives a warning of the runtime at the line that called into cudapy."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] == "cudapy":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def _expect_worker() -> None:
    """multiprocessing drops the finalisers of a child that it has forked, and then runs these callbacks."""
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util.register_after_fork(_core, lambda _: _finish_with_worker())


def _finish_with_worker() -> None:
    """A forked worker of multiprocessing runs that package's finalisers, and no `atexit` handler."""
    process, util = sys.modules.get("multiprocessing.process"), sys.modules.get("multiprocessing.util")
    if process is not None and util is not None and process.parent_process() is not None:
        util.Finalize(None, _finish_work, exitpriority=-1000)


def _finish() -> None:
    _finish_work()
    _core.shut_down()


@functools.cache  # A spawned worker comes here twice.
def _finish_work() -> None:
    # A launch that comes later, from another exit handler, has nothing after it to wait for it.
    _core.set_sync(True)
    status = 0
    hurried = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1")
    failures: list[BaseException] = []
    for name in _core.started_devices():
        try:
            if _core.finish_for_exit(name, hurried):
                _core.write_last_prints(name)
        except Exception as error:
            failures.append(error)
        except BaseException:
            status, hurried = _INTERRUPTED, True
        failures += _core.unraised_faults(name)
    if failures or status:
        _fail_at_exit(_FAILED if failures else status)
    for failure in failures:
        print("A kernel failed, and the program ended before any wait could raise it:", file=sys.stderr)
        sys.excepthook(type(failure), failure, failure.__traceback__)


def _fail_at_exit(status: int) -> None:
    _core.fail_at_exit(status)
    # That is how a forked worker leaves, past the C library's handlers.
    leave: Callable[[int], NoReturn] = os._exit
    os._exit = lambda chosen: leave(chosen or status)  # type: ignore[assignment]
