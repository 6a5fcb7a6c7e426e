"""Finds the text of a live function. Every candidate is checked against the function's code before it is used."""

from __future__ import annotations

import contextlib
import importlib.util
import itertools
import linecache
import os
import re
import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

from .. import _core
from .._errors import CompileError, error_at
from . import edits, enclosing
from .bytecode import nested_code
from .lazy_annotations import copy_annotations
from .libraries import is_library_module

_MAX_REMEMBERED_FILES = 64
# The file of all typed code before Python 3.13, whose text is kept nowhere but in the terminal's history.
_TERMINAL = "<stdin>"


class Text(NamedTuple):
    """A `def` with the comments above it, or a lambda."""

    text: str
    first_line: int


class _Found(NamedTuple):
    tree: object
    text: Text
    lost_names: frozenset[str] = frozenset()


class _Known:
    """What has been learned of one code object."""

    is_remembered = False
    file_text: str | None = None
    parsed: _Found | None = None


# By id, since code objects from different files can be equal.
_known: dict[int, _Known] = {}
# The latest text of each file, with its time and size.
_files: dict[str, tuple[tuple[int, int], str]] = {}
# Every text that was read, by the file's name, and its time and size as a .pyc file has them.
_versions: dict[tuple[str, edits.Stamp | None], str] = {}
# The code of whole modules, with their text.
_importers: list[tuple[CodeType, str | None]] = []


def remember(function: FunctionType) -> None:
    """Keeps the files of the function and its helpers as they are now, in case of an edit before the first launch."""
    pending = [function]
    while pending:
        each = pending.pop()
        known = _known_of(each.__code__)
        if not known.is_remembered and known.parsed is None:
            known.is_remembered = True
            if not edits.changed_since_import(each):
                known.file_text = _read(each.__code__.co_filename)
            pending += filter(_may_be_edited, _named_functions(each))
    if function.__code__.co_filename == _TERMINAL:
        with contextlib.suppress(CompileError):  # The first use raises it.
            _found(function)


def _named_functions(function: FunctionType) -> list[FunctionType]:
    """Those among the globals that it names, and in the modules among them."""
    if not _may_be_edited(function):
        return []
    names = [name for code in nested_code(function.__code__) for name in code.co_names]
    values = list(map(function.__globals__.get, names))
    values += [vars(value).get(name) for value in values if type(value) is ModuleType for name in names]
    return [value for value in values if type(value) is FunctionType]


def _may_be_edited(function: FunctionType) -> bool:
    is_installed = "-packages" + os.sep in function.__code__.co_filename
    return not is_installed and not is_library_module(str(function.__globals__.get("__name__")))


def with_enclosed(function: FunctionType) -> FunctionType | None:
    """A copy that holds the variables of the running function around it that only its annotations name, if any."""
    code = function.__code__
    has_text = enclosing.is_postponed(code) or enclosing.SKIPS_LOCALS
    if not (has_text and enclosing.may_lose_names(function)) or enclosing.TAKEN in vars(function):
        return None
    if (frame := enclosing.defining_frame(code)) is None:
        return None
    outer, last_line = frame.f_code, max(line or 0 for _, _, line in code.co_lines())
    names = {*outer.co_varnames, *outer.co_cellvars, *outer.co_freevars} - {*code.co_freevars, code.co_name}
    if file_text := _known_of(code).file_text:  # Spares most functions the parsing.
        lines = file_text.split("\n", last_line)[code.co_firstlineno - 1 : last_line]
        names.intersection_update(re.findall(r"\w+", " ".join(lines)))
    try:
        names = names and names & enclosing.unevaluated_names(code, text_of(function).text)
    except CompileError:
        return None  # The first use raises it.
    variables = frame.f_locals if names else {}
    # One from an earlier turn of a loop, or from another call, had other values.
    is_latest = code.co_firstlineno <= frame.f_lineno <= last_line or variables.get(code.co_name) is function
    if not (names and is_latest):
        return None
    copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
    for name in ("__kwdefaults__", "__module__", "__qualname__", "__doc__"):
        setattr(copy, name, getattr(function, name))
    copy_annotations(function, copy)
    vars(copy).update(
        vars(function), **{enclosing.TAKEN: {name: variables[name] for name in sorted(names) if name in variables}}
    )
    return copy


def remember_importers() -> None:
    """Keeps the files of the modules that are importing cudapy now, the main program among them."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__package__") != "cudapy":
            _importers.append((frame.f_code, _read(frame.f_code.co_filename)))
        frame = frame.f_back


def parse(function: FunctionType) -> object:
    """The function's syntax tree. Raises CompileError if its text, or a type that it names, cannot be found."""
    found, code = _found(function), function.__code__
    if found.lost_names and (lost := found.lost_names.difference(getattr(function, enclosing.TAKEN, ()))):
        cause = (
            f"an annotation in `{code.co_name}` names `{min(lost)}`, a variable of the scope around it, "
            "which Python does not keep for an annotation that it leaves as text"
        )
        fix = f"use `{min(lost)}` in the body too, or define or import it at the top of the file"
        raise _error(code, cause, fix)
    return found.tree


def text_of(function: FunctionType) -> Text:
    """Raises CompileError if it cannot be found."""
    return _found(function).text


def supply(function: FunctionType, source: Text) -> None:
    """For a function that was compiled from this text, and whose file may be missing or different."""
    code = function.__code__
    if code.co_name == "<lambda>":
        tree = _core.parse_lambda(
            code.co_filename, "\n" * (source.first_line - 1) + f"({source.text})", source.first_line
        )[0]
    else:
        tree = _core.parse_def(code.co_filename, *source)
    _known_of(code).parsed = _Found(tree, source)


def _found(function: FunctionType) -> _Found:
    known = _known_of(function.__code__)
    if known.parsed is None:
        known.parsed = _find(function, known.file_text)
    return known.parsed


def _known_of(code: CodeType) -> _Known:
    if id(code) not in _known:
        _known[id(code)] = _Known()
        weakref.finalize(code, _known.pop, id(code), None).atexit = False
    return _known[id(code)]


def _find(function: FunctionType, remembered: str | None) -> _Found:
    code = function.__code__
    kept = _text_at_import(code) or remembered
    if edits.changed_since_import(function):
        kept = kept or _versions.get((code.co_filename, edits.stamp_at_import(function)))
    tried = set()
    for text in _candidate_texts(function, kept):
        if text and text not in tried:
            tried.add(text)
            if found := _find_in(function, text):
                if edits.types_may_differ(function, *found.text, is_kept=text is kept):
                    cause = (
                        f"this file has changed since it was imported, so the annotations and signature comment of "
                        f"`{code.co_name}` may not be those that Python loaded"
                    )
                    raise _error(code, cause, "reload the module, or restart Python")
                return _with_typed_comments(found, code) if code.co_filename.startswith("<") else found
    if code.co_filename == _TERMINAL and (found := _find_typed(function)):
        return found
    if tried and not code.co_filename.startswith("<"):
        cause = f"the text of `{code.co_name}` in this file is no longer that of the function that Python loaded"
        fix = "the file has changed since it was imported: reload the module, or restart Python"
    else:
        cause = f"the source of `{code.co_name}` is not available, and a kernel is compiled from its source"
        fix = "define it in a file or a notebook cell, or pass its text as a string to `cudapy.compile`"
    raise _error(code, cause, fix)


def _text_at_import(code: CodeType) -> str | None:
    for module, text in _importers:
        if module.co_filename == code.co_filename and any(inner is code for inner in nested_code(module)):
            return text
    return None


def _error(code: CodeType, cause: str, fix: str) -> CompileError:
    return error_at(code.co_filename, code.co_firstlineno, 1, cause, fix)


def _find_in(function: FunctionType, text: str) -> _Found | None:
    from .locating import locate

    located = locate(function, text)
    if located is None:
        return None
    return _Found(located[0], Text(*located[1:]), frozenset(enclosing.lost_names(function, *located[1:], text)))


def _below(comments: str, found: _Found, code: CodeType) -> _Found:
    """Adds the comments that stood above the text in which a `def` was found, if it begins that text."""
    if not comments or found.text.first_line > 1 or code.co_name == "<lambda>":
        return found
    source = Text(comments + found.text.text, 1)
    return found._replace(tree=_core.parse_def(code.co_filename, *source), text=source)


def _with_typed_comments(found: _Found, code: CodeType) -> _Found:
    from . import prompt

    return _below(prompt.comments_entered_before(code), found, code)


def _find_typed(function: FunctionType) -> _Found | None:
    """Bytecode has no trace of annotations and comments, so it cannot tell apart texts that differ only in those."""
    from . import prompt

    code = function.__code__
    statements = prompt.typed_statements(code)
    matches = (_below(comments, found, code) for comments, text in statements if (found := _find_in(function, text)))
    latest = next(matches, None)
    if latest is None or code.co_name == "<lambda>":
        return latest
    types = prompt.declared_types(latest.text.text, code.co_name)
    if any(prompt.declared_types(other.text.text, code.co_name) != types for other in matches):
        cause = (
            f"the prompt's history has `{code.co_name}` more than once with the same body but other annotations or "
            "signature comments, and Python does not keep which of them this function is"
        )
        raise _error(code, cause, "type it again under a new name, or put it in a file")
    return latest


def _candidate_texts(function: FunctionType, remembered: str | None) -> Iterator[str | None]:
    filename = function.__code__.co_filename
    earlier = _files.get(filename)
    yield remembered
    yield _read(filename)
    yield earlier[1] if earlier else None
    # Notebooks, doctests and zipped modules.
    yield _normalise("".join(linecache.getlines(filename, function.__globals__)))
    # The interactive interpreter, in the Pythons that keep its input.
    if lines_of_code := getattr(linecache, "_getlines_from_code", None):
        yield "".join(lines_of_code(function.__code__))
    if filename.startswith(("<timed ", "<magic-timeit")):
        yield from _timed_cells(function)
    if filename == "<string>":
        yield _command_line_program()
    # The code's own path is stale if it was relative, or if the package has moved.
    if isinstance(moved := function.__globals__.get("__file__"), str):
        yield _read(moved)


def _read(filename: str) -> str | None:
    try:
        status = os.stat(filename)
        stamp = (status.st_mtime_ns, status.st_size)
        if (latest := _files.get(filename)) and latest[0] == stamp:
            return latest[1]
        if not os.path.isfile(filename):
            return None  # Reading a pipe could block.
        with open(filename, "rb") as file:
            text = importlib.util.decode_source(file.read())
    except (OSError, SyntaxError, ValueError):
        return None
    if len(_versions) >= _MAX_REMEMBERED_FILES:
        _files.clear()
        _versions.clear()
    _files[filename] = (stamp, text)
    _versions.setdefault((filename, edits.stamp_of(status)), text)
    return text


def _normalise(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _timed_cells(function: FunctionType) -> Iterator[str]:
    """The bodies of IPython's `%%time` cells, latest first. It keeps them only in its history."""
    if get_shell := function.__globals__.get("get_ipython"):
        for cell in reversed(get_shell().history_manager.input_hist_raw):
            if cell.lstrip().startswith("%%time"):
                yield _normalise(cell).lstrip().partition("\n")[2]


def _command_line_program() -> str | None:
    """The text given to `python -c`."""
    for argument, following in itertools.pairwise([*sys.orig_argv[1:], ""]):
        if option := re.match(r"-[bBdEiIOPqRsSuvx]*c", argument):
            return _normalise(argument[option.end() :] or following)
    return None
