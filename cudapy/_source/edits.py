"""Edits to a file that a function's bytecode cannot show: those to a signature comment, or to a local's annotation."""

from __future__ import annotations

import ast
import os
import struct
import sys
import time
from importlib.machinery import ModuleSpec
from types import FunctionType

from .bytecode import nodes_of

_STARTED_S = time.time() - 1  # A file's times are coarser than this clock.


def types_may_be_new(function: FunctionType, text: str) -> bool:
    """Whether the function's text declares types in that way, and is from a file that has changed since its import."""
    name = function.__code__.co_name
    if name == "<lambda>" or not changed_since_import(function):
        return False
    from .prompt import signature_comment

    return bool(signature_comment(text, name)) or any(isinstance(node, ast.AnnAssign) for node in nodes_of(text))


def changed_since_import(function: FunctionType) -> bool:
    """False unless a .pyc file tells."""
    filename, spec = function.__code__.co_filename, function.__globals__.get("__spec__")
    if spec is None or spec.origin != filename:
        return False
    try:
        status = os.stat(filename)
    except OSError:
        return False
    if status.st_ctime < _STARTED_S:
        return False  # Its .pyc file may be stale, in a folder that cannot be written.
    return _stamp_of_cache(spec) not in (None, [int(status.st_mtime) % 2**32, status.st_size % 2**32])


def _stamp_of_cache(spec: ModuleSpec) -> list[int] | None:
    """The file's time and size, if the import wrote them to a .pyc file."""
    if not spec.cached or sys.dont_write_bytecode:
        return None
    try:
        with open(spec.cached, "rb") as file:
            _, hashed, *stamp = struct.unpack("<4I", file.read(16))
    except (OSError, struct.error):
        return None
    return None if hashed else stamp
