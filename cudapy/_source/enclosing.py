"""Variables of an enclosing scope that only annotations name. Python keeps none for an annotation that stays text."""

from __future__ import annotations
import __future__

import ast
import contextlib
import functools
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from .bytecode import nodes_of

# The attribute, of a copy of a function, that holds such variables for its `Definition` to bind.
TAKEN = "_cudapy_enclosed"
# Earlier Pythons give a cell to the names in a local's annotation, although they do not evaluate it.
SKIPS_LOCALS = sys.version_info >= (3, 14)


def is_postponed(code: CodeType) -> bool:
    return bool(code.co_flags & __future__.annotations.compiler_flag)


def may_lose_names(function: FunctionType) -> bool:
    code, package = function.__code__, str(function.__globals__.get("__package__"))
    return "." in code.co_qualname and code.co_name != "<lambda>" and package.partition(".")[0] != "cudapy"


def defining_frame(code: CodeType) -> FrameType | None:
    """That of the function which holds the `def`, if it is running."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and not any(constant is code for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return frame if frame is not None and frame.f_code.co_flags & inspect.CO_OPTIMIZED else None


def unevaluated_names(code: CodeType, text: str) -> set[str]:
    """Those in the annotations of a `def` that Python leaves as text, and has no cell for."""
    names: set[str] = set()
    if is_postponed(code) or SKIPS_LOCALS or '"' in text or "'" in text:
        for node in nodes_of(text):
            if written := getattr(node, "annotation", None) or getattr(node, "returns", None):
                names.update(
                    _names_in(written, is_postponed(code) or (SKIPS_LOCALS and isinstance(node, ast.AnnAssign)))
                )
    return names - set(code.co_freevars)


def _names_in(annotation: ast.expr, is_text: bool) -> Iterator[str]:
    """The compiler ignores an annotation that is not a name, with any attributes and subscripts after it."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        with contextlib.suppress(SyntaxError, ValueError):  # Prose.
            yield from _names_in(ast.parse(annotation.value.strip(), mode="eval").body, True)
    elif is_text and isinstance(annotation, ast.Name | ast.Attribute | ast.Subscript):
        yield from (node.id for node in ast.walk(annotation) if isinstance(node, ast.Name))


def lost_names(function: FunctionType, text: str, first_line: int, file_text: str) -> set[str]:
    """The unevaluated names that a scope around the `def` binds, and that may stand for types of numbers or arrays."""
    code = function.__code__
    names = unevaluated_names(code, text) if may_lose_names(function) else set()
    if not names:
        return names
    lines = range(first_line, first_line + text.count("\n"))
    lost = set()
    for depth, scope in enumerate(_scopes_around(_symbols(file_text), code.co_name, lines) or ()):
        if scope.get_type() == "function" or (scope.get_type() == "class" and depth == 0):
            for symbol in map(scope.lookup, names.intersection(scope.get_identifiers())):
                is_repeated = symbol.is_imported() and isinstance(
                    function.__globals__.get(symbol.get_name()), ModuleType
                )
                # A class changes no value, and a struct's methods often name their own.
                if symbol.is_local() and not symbol.is_namespace() and not is_repeated:
                    lost.add(symbol.get_name())
    return lost


@functools.lru_cache(maxsize=4)
def _symbols(file_text: str) -> Any:
    import symtable

    try:
        return symtable.symtable(file_text, "<cudapy source check>", "exec")
    except (SyntaxError, ValueError):
        return None  # A notebook's cell need not be Python.


def _scopes_around(table: Any, name: str, lines: range) -> list[Any] | None:
    """The innermost first."""
    for child in table.get_children() if table else ():
        if child.get_name() == name and child.get_lineno() in lines:
            return [table]
        if child.get_lineno() < lines.stop and (inner := _scopes_around(child, name, lines)):
            return [*inner, table]
    return None
