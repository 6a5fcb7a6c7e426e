"""The errors by which `fuse` declines a function."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import NamedTuple, NoReturn

from ..._errors import error_at


class CodePosition(NamedTuple):
    code: CodeType
    offset_bytes: int
    line: int


def users_position() -> CodePosition:
    """Where the user's code is now."""
    frame: FrameType = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("cudapy", "numpy", "contextlib"):
        frame = frame.f_back
    return CodePosition(frame.f_code, frame.f_lasti, frame.f_lineno)


def refuse(cause: str, fix: str, at: CodePosition | None = None) -> NoReturn:
    """Raises a CompileError at the user's line."""
    code, offset_bytes, line = at or users_position()
    column = list(code.co_positions())[offset_bytes // 2][2] or 0
    raise error_at(code.co_filename, line, column + 1, cause, fix)
