"""What was typed at the interactive interpreter's prompt, where each comment is an input of its own."""

from __future__ import annotations

import ast
import itertools
import linecache
import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from .bytecode import is_blank_or_comment, nested_code, nodes_of


def typed_statements(code: CodeType) -> Iterator[tuple[str, str]]:
    """The statements in the history that may have made the code, latest first, each after the comments above it."""
    lines = re.split(r"\r\n?|\n", "\n".join(_history("readline")))
    word = re.compile(r"\blambda\b" if code.co_name == "<lambda>" else rf"\bdef\s+{re.escape(code.co_name)}\b")
    end = len(lines)
    for index in reversed(range(end)):
        if index < end and word.search(lines[index]):
            first = _start_of_statement(lines, index)
            yield _last_comments(lines[:first]), "\n".join(lines[first:end])
            if _is_in_running_statement(code):
                return
            end = first


def _history(module_name: str) -> list[str]:
    if (readline := sys.modules.get(module_name)) is None:
        return []
    return list(filter(None, map(readline.get_history_item, range(1, readline.get_current_history_length() + 1))))


def _start_of_statement(lines: list[str], index: int) -> int:
    while index > 0 and lines[index][:1].isspace():
        index -= 1
    above = (k for k in reversed(range(index)) if not is_blank_or_comment(lines[k]))
    return min(itertools.takewhile(lambda k: lines[k].startswith("@"), above), default=index)


def _last_comments(inputs: list[str]) -> str:
    comments = list(itertools.takewhile(is_blank_or_comment, reversed("\n".join(inputs).split("\n"))))
    return "".join(f"{line}\n" for line in reversed(comments) if line)


def _is_in_running_statement(code: CodeType) -> bool:
    """As it is when a decorator sees it. That statement is the last in the history."""
    frame: FrameType = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    return any(inner is code for inner in nested_code(frame.f_code))


def comments_entered_before(code: CodeType) -> str:
    """From Python 3.13 on, where the inputs are numbered. Empty for code from anywhere else."""
    if not (name := re.fullmatch(r"(<python-input-|<stdin>?-)(\d+)(>?)", code.co_filename)):
        return ""
    own = int(name[2])

    def entered(number: int) -> str:
        return _text_of_input(f"{name[1]}{number}{name[3]}", code)

    if name[1] == "<python-input-":
        # This prompt may keep an input without a statement only in its history, where the same text can recur.
        history, text = [item.strip() for item in _history("_pyrepl.readline")], entered(own)
        places = [index for index, item in enumerate(history) if item == text]
        repeats = sum(entered(own + later) == text for later in range(len(history)))
        if 0 < repeats <= len(places):
            return _last_comments(history[: places[-repeats]])
    return _last_comments([entered(number) for number in range(own)])


def _text_of_input(filename: str, any_code: CodeType) -> str:
    if lines_of_code := getattr(linecache, "_getlines_from_code", None):
        lines = lines_of_code(any_code.replace(co_filename=filename, co_qualname="<module>", co_firstlineno=1))
    else:
        lines = linecache.getlines(filename)
    return "".join(lines).strip()


def signature_comment(text: str, name: str) -> str:
    """The one above the text of a `def`, without its spacing; empty if there is none."""
    header = re.split(r"(?m)^\s*def\b", text)[0]
    comments = "".join(re.findall(r"(?m)^\s*#(.*\n)", header))
    signature = re.search(rf"(?m)^\s*{re.escape(name)}\s*:[^)]*", comments)
    return " ".join(signature[0].split()) if signature else ""


def declared_types(text: str, name: str) -> list[str]:
    """All that the text of a `def`, with the comments above it, says of types."""
    annotations = [ast.dump(node) for node in nodes_of(text) if isinstance(node, ast.arg | ast.AnnAssign)]
    results = [ast.dump(node.returns) for node in nodes_of(text) if isinstance(node, ast.FunctionDef) and node.returns]
    return [signature_comment(text, name), *annotations, *results]
