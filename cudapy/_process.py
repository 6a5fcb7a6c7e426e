"""What the runtime needs of the process: its settings at the start, a place for warnings, and an orderly end."""

from __future__ import annotations

import atexit
import os
import sys
import warnings
from types import FrameType

from . import _core, _source


def start() -> None:
    for folder in sys.path:
        if isinstance(folder, str) and os.path.isdir(os.path.join(folder, "nvidia")):
            _core.add_nvrtc_folder(os.fsencode(os.path.abspath(folder)))
    _source.remember_importers()
    atexit.register(_finish)
    _core.set_optimize(os.environ.get("CUDAPY_OPTIMIZE", "").strip().lower() or "auto")
    _core.set_sync(os.environ.get("CUDAPY_SYNC", "").strip().lower() not in ("", "0", "false", "no", "off"))


def warn(message: str) -> None:
    """Gives a warning of the runtime at the line that called into cudapy."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] == "cudapy":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def _finish() -> None:
    for name in _core.started_devices():
        try:
            _core.finish_for_exit(name)
        except BaseException as error:
            print("A kernel failed, and the program ended before any wait could raise it:", file=sys.stderr)
            sys.excepthook(type(error), error, error.__traceback__)
    _core.shut_down()
