"""Edits to a file that a function's bytecode cannot show: those to a signature comment, or to an annotation."""

from __future__ import annotations

import ast
import os
import struct
import sys
import time
from types import CodeType, FunctionType

from .bytecode import indent_of, is_blank_or_comment, nodes_of
from .enclosing import is_postponed
from .lazy_annotations import annotations_of

# A file's time and size.
Stamp = tuple[int, ...]

_STARTED_S = time.time() - 1  # A file's times are coarser than this clock.


def types_may_differ(function: FunctionType, text: str, first_line: int, is_kept: bool) -> bool:
    """Whether a text that gives the function's bytecode may declare other types than the one that Python loaded.

    `is_kept` says that it was read while no .pyc file showed a change.
    """
    code = function.__code__
    if code.co_name == "<lambda>" or _recent_stamp(function) is None:
        return False
    from .prompt import signature_comment

    nodes = list(nodes_of(text))
    node = next(node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    written = {each.arg: each.annotation for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)}
    if node.returns or any(isinstance(each, ast.Return) and each.value for each in nodes):
        written["return"] = node.returns
    is_wrapper = hasattr(function, "__wrapped__")  # It has the annotations of another function.
    if not is_wrapper and not _are_live(function, {name: each for name, each in written.items() if each}):
        return True
    start = next(index for index, line in enumerate(text.split("\n"), first_line) if not is_blank_or_comment(line))
    is_shortened = _is_shortened(code, nodes, first_line - 1 - bool(indent_of(text)))
    if start == code.co_firstlineno and not is_shortened and (is_kept or not changed_since_import(function)):
        return False
    if is_shortened or signature_comment(text, code.co_name) or any(isinstance(each, ast.AnnAssign) for each in nodes):
        return True
    # If it has moved up, its signature comment may be what was removed.
    return start < code.co_firstlineno and (is_wrapper or not all(written.values()))


def _is_shortened(code: CodeType, nodes: list[ast.AST], lines_above: int) -> bool:
    """Whether the bytecode has a place past the end of an assignment, as when an annotation was taken out of it."""
    parts = (each for each in nodes if isinstance(each, ast.stmt | ast.expr))
    ends = dict(sorted(((each.end_lineno or 0) + lines_above, each.end_col_offset or 0) for each in parts))
    assignments = {(each.end_lineno or 0) + lines_above for each in nodes if isinstance(each, ast.Assign)}
    return any((end or 0) > ends[line] for _, line, _, end in code.co_positions() if line in assignments)


def _are_live(function: FunctionType, written: dict[str, ast.expr]) -> bool:
    """The compiler takes an annotation's value from the function, unless that is text."""
    live = annotations_of(function)
    # Python puts the name of a class before a private name.
    if {name.rpartition("__")[2] for name in live} != {name.rpartition("__")[2] for name in written}:
        return False
    for name, node in written.items():
        text = live.get(name)
        if isinstance(text, str) and is_postponed(function.__code__):
            if ast.dump(ast.parse(f"[{text}]", mode="eval").body) != ast.dump(ast.List([node], ast.Load())):
                return False
        elif isinstance(text, str) and isinstance(node, ast.Constant) and node.value != text:
            return False
    return True


def changed_since_import(function: FunctionType) -> bool:
    """False unless a .pyc file tells."""
    stamp = _recent_stamp(function)
    return stamp is not None and stamp_at_import(function) not in (None, stamp)


def stamp_of(status: os.stat_result) -> Stamp:
    return int(status.st_mtime) % 2**32, status.st_size % 2**32


def _recent_stamp(function: FunctionType) -> Stamp | None:
    """That of the function's module, if it was written while this program ran."""
    filename, spec = function.__code__.co_filename, function.__globals__.get("__spec__")
    if spec is None or spec.origin != filename:
        return None
    try:
        status = os.stat(filename)
    except OSError:
        return None
    # The .pyc file of an older one may be stale, in a folder that cannot be written.
    return stamp_of(status) if status.st_ctime >= _STARTED_S else None


def stamp_at_import(function: FunctionType) -> Stamp | None:
    """That of the function's module, if the import wrote it to a .pyc file."""
    spec = function.__globals__["__spec__"]
    if not spec.cached or sys.dont_write_bytecode:
        return None
    try:
        with open(spec.cached, "rb") as file:
            _, hashed, *stamp = struct.unpack("<4I", file.read(16))
    except (OSError, struct.error):
        return None
    return None if hashed else tuple(stamp)
