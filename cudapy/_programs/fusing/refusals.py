"""The errors by which `fuse` declines a function."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import NamedTuple, NoReturn

from ..._errors import CompileError


def error_at(filename: str, line: int, column: int, cause: str, fix: str) -> CompileError:
    return CompileError(f"{filename}:{line}:{column}: error: {cause}\n  = help: {fix}", filename, line, column)


class Place(NamedTuple):
    code: CodeType
    offset_bytes: int
    line: int


def users_place() -> Place:
    """Where the user's code is now."""
    frame: FrameType = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("cudapy", "numpy", "contextlib"):
        frame = frame.f_back
    return Place(frame.f_code, frame.f_lasti, frame.f_lineno)


def refuse(cause: str, fix: str, at: Place | None = None) -> NoReturn:
    """Raises a CompileError at the user's line."""
    code, offset_bytes, line = at or users_place()
    column = list(code.co_positions())[offset_bytes // 2][2] or 0
    raise error_at(code.co_filename, line, column + 1, cause, fix)
