"""Edits to a file that a function's bytecode cannot show: those to a signature comment, or to a local's annotation."""

from __future__ import annotations

import ast
import os
import struct
import sys
import time
import warnings
from importlib.machinery import ModuleSpec
from types import FunctionType

from ._bytecode import nodes_of
from ._errors import CompileWarning

_STARTED_S = time.time() - 1  # A file's times are coarser than this clock.
# For each module's name, a time by which its latest import had begun.
_imported_ns: dict[str, int] = {}


class _ImportClock:
    """An entry of `sys.meta_path` that finds nothing. Python keeps no time of an import unless it writes a .pyc."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        _imported_ns[name] = time.time_ns()


def time_imports() -> None:
    _imported_ns.update(dict.fromkeys(list(sys.modules), time.time_ns()))
    sys.meta_path.insert(0, _ImportClock)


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
    """False where nothing tells: a file that is newer than the process may well be older than its import."""
    filename, spec = function.__code__.co_filename, function.__globals__.get("__spec__")
    if spec is None or spec.origin != filename:
        return False
    try:
        status = os.stat(filename)
    except OSError:
        return False
    if status.st_ctime < _STARTED_S:
        return False  # Its .pyc file may be stale, in a folder that cannot be written.
    if (stamp := _stamp_of_cache(spec)) is not None:
        return stamp != [int(status.st_mtime) % 2**32, status.st_size % 2**32]
    # A new link or mode moves only the one time, and the other can be set to anything.
    written_ns = min(status.st_mtime_ns, status.st_ctime_ns)
    is_registered = getattr(sys.modules.get(spec.name), "__spec__", None) is spec
    return is_registered and _imported_ns.get(spec.name, written_ns) < written_ns <= time.time_ns()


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
