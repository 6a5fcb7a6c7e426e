"""Cuts a function out of a text that may hold it, perhaps at other lines than when Python compiled it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import TypeAlias

from .. import _core
from .._errors import CompileError
from .bytecode import indent_of, is_blank_or_comment, is_source_of

# How often a `def` is extended over lines that only looked like its end, as inside a string or brackets.
_MAX_EXTENSIONS = 200

# The syntax tree, the text of the lambda or of the `def` with the comments above it, and its first line.
Located: TypeAlias = tuple[object, str, int]


def locate(function: FunctionType, text: str) -> Located | None:
    return (_find_lambda if function.__code__.co_name == "<lambda>" else _find_def)(function, text)


def _find_def(function: FunctionType, text: str) -> Located | None:
    code = function.__code__
    lines = text.split("\n")
    last_line = max(line for _, _, line in code.co_lines() if line is not None)
    for first in _possible_starts(code, lines):
        ends = _possible_ends(lines, first, first + last_line - code.co_firstlineno)
        for end in itertools.islice(ends, _MAX_EXTENSIONS):
            try:
                matches = is_source_of(function, "\n".join(lines[first:end]), first + 1, text)
            except (SyntaxError, ValueError):
                continue
            if not matches:
                break
            top = _top_of_comments(lines, first)
            source = "\n".join(lines[top:end]) + "\n", top + 1
            return _core.parse_def(code.co_filename, *source), *source
    return None


def _possible_starts(code: CodeType, lines: list[str]) -> Iterator[int]:
    """Indices of lines: the one where the function was, then those to which an edit may have moved it."""
    original = code.co_firstlineno - 1
    if original < len(lines) and lines[original].lstrip().startswith(("@", "def", "async")):
        yield original
    header = re.compile(rf"\s*def\s+{re.escape(code.co_name)}\b")
    for index, line in enumerate(lines):
        if header.match(line):
            above = (k for k in range(index - 1, -1, -1) if not is_blank_or_comment(lines[k]))
            yield min(itertools.takewhile(lambda k: lines[k].lstrip().startswith("@"), above), default=index)


def _possible_ends(lines: list[str], first: int, last_known: int) -> Iterator[int]:
    """Indices of the lines past `last_known` that are indented no more than the first, then the end of the file."""
    indent = _width_of_indent(lines[first])
    in_body = False
    for index in range(first, len(lines)):
        if is_blank_or_comment(lines[index]):
            continue
        if in_body and index > last_known and _width_of_indent(lines[index]) <= indent:
            yield index
        in_body = in_body or lines[index].lstrip().startswith(("def", "async"))
    yield len(lines)


def _top_of_comments(lines: list[str], first: int) -> int:
    # A line with triple quotes may be the end of a string that only looks like a comment.
    while first > 0 and is_blank_or_comment(lines[first - 1]) and not lines[first - 1].endswith(('"""', "'''")):
        first -= 1
    return first


def _width_of_indent(line: str) -> int:
    return len(indent_of(line).expandtabs())


def _find_lambda(function: FunctionType, text: str) -> Located | None:
    code = function.__code__
    data = text.encode(errors="replace")
    for offset in _possible_lambdas(code, data):
        try:
            parsed, own_text = _core.parse_lambda(code.co_filename, text, offset)
            if is_source_of(function, f" ({own_text})", code.co_firstlineno, text):
                return parsed, own_text, code.co_firstlineno
        except (CompileError, SyntaxError, ValueError):
            continue  # The word was in a string or a comment.
    return None


def _possible_lambdas(code: CodeType, data: bytes) -> list[int]:
    """The offsets of the word `lambda`, nearest before the code's body first."""
    places = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    line, column = min(places, default=(code.co_firstlineno, 0))
    body = sum(len(text) + 1 for text in data.split(b"\n", line)[: line - 1]) + column
    offsets = [match.start() for match in re.finditer(rb"\blambda\b", data)]
    return sorted(offsets, key=lambda offset: (offset >= body, abs(body - offset)))
