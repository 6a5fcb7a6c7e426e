"""Tells whether a text is the source of a code object, by compiling it again."""

from __future__ import annotations
import __future__

import ast
import inspect
import re
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import cast

_FILENAME = "<cudapy source check>"
_MANGLED_PREFIX = re.compile(r"^_[^_]\w*?(?=__)")


def is_source_of(function: FunctionType, fragment: str, first_line: int, file_text: str) -> bool:
    """Whether `fragment`, a `def` or a bracketed lambda cut from `file_text`, gives the function's code.

    Raises SyntaxError if the fragment is not a whole statement.
    """
    # Python has already given its warnings about this text. `catch_warnings` would not be safe among threads.
    if not any(getattr(module, "pattern", None) == _FILENAME for _, _, _, module, _ in warnings.filters[:1]):
        warnings.filterwarnings("ignore", module=_FILENAME)
    code = function.__code__
    wanted = _essence(code)
    program = in_scope(fragment, first_line, code.co_name, code.co_freevars)
    for imported in _guess_imports(function, file_text):
        compiled = _compile(function, program + "".join(f"\nimport {name}" for name in imported))
        if any(inner.co_name == code.co_name and _essence(inner) == wanted for inner in nested_code(compiled)):
            return True
    return False


def is_blank_or_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def indent_of(fragment: str) -> str:
    """That of its first statement."""
    line = next((line for line in fragment.split("\n") if not is_blank_or_comment(line)), "")
    return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]


def in_scope(fragment: str, first_line: int, name: str, free: tuple[str, ...]) -> str:
    """A program in which the fragment, a function of that name, keeps its line numbers and its free variables."""
    header = ""
    if indent := indent_of(fragment):
        header = f"def _({', '.join(free)}):\n"
        if name.isidentifier() and name not in free:
            header += f"{indent}global {name}\n"
    return "\n" * (first_line - 1 - header.count("\n")) + header + fragment


def _guess_imports(function: FunctionType, file_text: str) -> Iterator[list[str]]:
    """The names that the file may import, cheapest guess first. Python compiles `name.f()` differently for those."""
    used = {
        name for code in nested_code(function.__code__) for name in code.co_names + code.co_varnames + code.co_freevars
    }
    modules = [name for name in used if isinstance(function.__globals__.get(name), ModuleType) and name.isidentifier()]
    yield modules
    if modules:
        yield []  # A notebook compiles each statement alone.

    import symtable

    try:
        symbols = symtable.symtable(file_text, _FILENAME, "exec").get_symbols()
    except (SyntaxError, ValueError):
        return
    yield [symbol.get_name() for symbol in symbols if symbol.is_imported() and symbol.get_name() in used]


def _compile(function: FunctionType, program: str) -> CodeType:
    flags = function.__code__.co_flags & __future__.annotations.compiler_flag
    rewriter = sys.modules.get("_pytest.assertion.rewrite")
    if rewriter is None or "@pytest_ar" not in function.__globals__ or "assert" not in program:
        return cast(CodeType, compile(program, _FILENAME, "exec", flags, dont_inherit=True))

    tree = ast.parse(program, _FILENAME)
    config = getattr(function.__globals__.get("__loader__"), "config", None)
    rewriter.rewrite_asserts(tree, program.encode(), _FILENAME, config)
    return cast(CodeType, compile(tree, _FILENAME, "exec", flags, dont_inherit=True))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def nodes_of(text: str) -> Iterator[ast.AST]:
    """Those of a `def` at any indent, for what bytecode has no trace of."""
    return ast.walk(ast.parse(f"if 1:\n{text}" if indent_of(text) else text))


def _essence(value: object) -> object:
    """What a code object or a constant means, without its place in a file or a class."""
    if isinstance(value, CodeType):
        if not value.co_flags & inspect.CO_OPTIMIZED:
            return value.co_name  # A class body holds its qualified name; no kernel can have one.
        names = (value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars)
        return (
            value.co_code,
            value.co_exceptiontable,
            (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount),
            value.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS),
            [[_MANGLED_PREFIX.sub("", name) for name in group] for group in names],
            [_essence(constant) for constant in value.co_consts],
        )
    if isinstance(value, tuple):
        return [_essence(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return hex(value) if type(value) is int else repr(value)  # Unlike `==`, tells 1 from 1.0, and 0.0 from -0.0.
