"""Edits to a file that a function's bytecode cannot show: those to a signature comment, or to a local's annotation."""

from __future__ import annotations

import ast
import os
import struct
import sys
import time
import warnings
from types import FunctionType

from ._bytecode import nodes_of
from ._errors import CompileWarning

_STARTED_S = time.time() - 1  # A file's times are coarser than this clock.


def warn_if_types_may_be_new(function: FunctionType, text: str) -> None:
    code = function.__code__
    if code.co_name == "<lambda>" or not changed_since_import(function):
        return
    from ._prompt import signature_comment

    if signature_comment(text, code.co_name) or any(isinstance(node, ast.AnnAssign) for node in nodes_of(text)):
        message = (
            f"this file has changed since it was imported, and the types in the comment or body of `{code.co_name}` "
            "are taken from the new text; reload the module, or restart Python"
        )
        warnings.warn_explicit(message, CompileWarning, code.co_filename, code.co_firstlineno)


def changed_since_import(function: FunctionType) -> bool:
    """By the time and size that the import wrote to the module's .pyc file; False where it wrote none."""
    filename, spec = function.__code__.co_filename, function.__globals__.get("__spec__")
    if spec is None or spec.origin != filename or not spec.cached or sys.dont_write_bytecode:
        return False
    try:
        status = os.stat(filename)
        if status.st_ctime < _STARTED_S:
            return False  # Its .pyc file may be stale, in a folder that cannot be written.
        with open(spec.cached, "rb") as file:
            _, hashed, *stamp = struct.unpack("<4I", file.read(16))
    except (OSError, struct.error):
        return False
    return not hashed and stamp != [int(status.st_mtime) % 2**32, status.st_size % 2**32]
