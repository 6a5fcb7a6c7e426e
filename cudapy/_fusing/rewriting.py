"""Makes the form of a function that runs while it is fused, in which calls and comprehensions pass through hooks.

    sum([x * k for x in xs])

becomes, with a function that runs the comprehension in Python after all,

    hooks.callee(sum)(hooks.comprehension(site, (k,), (lambda: xs,), lambda items: [x * k for x in items]))

Nested functions are left as they are, since a kernel may compile them. They are rewritten if the host calls them.
"""

from __future__ import annotations
import __future__

import ast
import copy
import functools
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from .. import _source
from .._errors import CompileError
from .sites import Comprehension, Site, as_nested_comprehension, bound_names
from .tracing import with_code

_HOOKS, _SITES = "__hooks__", "__sites__"


def _expression(template: str, at: ast.AST, **parts: ast.AST) -> Any:
    """The template, with the given trees in place of its names, and at the position of another."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id, node)

    tree = ast.parse(template, mode="eval").body
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return Filler().visit(tree)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: FunctionType, text: str) -> None:
        code = function.__code__
        self.sites: list[Site] = []
        self._function, self._text = function, text
        self._variables = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        self._summed: ast.AST | None = None

    def _leave(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_Lambda = visit_ClassDef = _leave

    def visit_Call(self, node: ast.Call) -> Any:
        if nested := as_nested_comprehension(node, self._variables | set(self._function.__globals__)):
            return self.visit(nested)
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name == "sum" and node.args and name not in self._variables and name not in self._function.__globals__:
            self._summed = node.args[0]
        self.generic_visit(node)
        node.func = _expression(f"{_HOOKS}.callee(function)", node.func, function=node.func)
        return node

    def _visit_comprehension(self, node: Comprehension) -> Any:
        site = Site(node, self._function, self._text, self._variables)
        site.is_summed = node is self._summed and len(site.levels) == 1
        number = len(self.sites)
        self.sites.append(site)
        sources = {f"__{k}": self.visit(copy.deepcopy(each)) for k, each in enumerate(site.sources) if each}
        thunks = "".join(f"lambda: __{k}, " if each else "None, " for k, each in enumerate(site.sources))
        node.generators[0].iter = _expression("__items__", node)
        outer = self._variables
        self._variables = outer.union(*(bound_names(clause.target) for clause in node.generators))
        self.generic_visit(node)
        self._variables = outer
        values = "".join(f"{name}, " for name in site.variables)
        template = f"{_HOOKS}.comprehension({_SITES}[{number}], ({values}), ({thunks}), lambda __items__: __plain)"
        return _expression(template, node, __plain=node, **sources)

    visit_ListComp = visit_GeneratorExp = _visit_comprehension

    def visit_Expr(self, node: ast.Expr) -> Any:
        is_comprehension = isinstance(node.value, ast.ListComp)
        self.generic_visit(node)
        if is_comprehension:
            node.value = _expression(f"{_HOOKS}.for_its_effects(__made)", node, __made=node.value)
        return node

    def _visit_assignment(self, node: ast.Assign | ast.AugAssign) -> Any:
        """Announces a change to what may be a captured array, which is not traced."""
        targets = [node.target] if isinstance(node, ast.AugAssign) else node.targets
        changed = [t.value if isinstance(t, ast.Subscript) else t for t in targets if _changes_array(node, t)]
        names = [text for text in map(ast.unparse, changed) if text.replace(".", "").isidentifier()]
        calls = [ast.Expr(_expression(f"{_HOOKS}.before_change({name})", node)) for name in names]
        return [*(ast.copy_location(call, node) for call in calls), self.generic_visit(node)]

    visit_Assign = visit_AugAssign = _visit_assignment


def _changes_array(statement: ast.stmt, target: ast.expr) -> bool:
    return isinstance(statement, ast.AugAssign) or isinstance(target, ast.Subscript)


def _find(function: FunctionType) -> tuple[Any, str] | None:
    """The function's tree, and a text that has it at its own lines."""
    try:
        own, first_line = _source.text_of(function)
    except CompileError:
        return None
    if function.__code__.co_name == "<lambda>":
        own = f"({own})"
    text = "\n" * (first_line - 1) + own
    try:
        tree = ast.parse(text)
    except IndentationError:  # An indented `def` has the header of its block on an earlier line.
        text = "if 1:" + text
        tree = ast.parse(text)
    return next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)), text


class _Rewritten(NamedTuple):
    code: CodeType
    sites: CellType


def _rewrite(function: FunctionType) -> _Rewritten | None:
    found = _find(function)
    if found is None or "__class__" in function.__code__.co_freevars:
        return None
    node, text = found
    rewriter = _Rewriter(function, text)
    holder = ast.Module(node.body if isinstance(node, ast.FunctionDef) else [_returning(node.body)], [])
    scope: Any = ast.parse(f"def _({', '.join([_HOOKS, _SITES, *function.__code__.co_freevars])}):\n def __f(): pass")
    inner = scope.body[0].body[0]
    inner.args, inner.body = node.args, rewriter.visit(holder).body
    ast.copy_location(inner, node)
    flags = function.__code__.co_flags & __future__.annotations.compiler_flag
    code = compile(scope, function.__code__.co_filename, "exec", flags, dont_inherit=True)
    for name in ("_", "__f"):
        code = next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)
    code = code.replace(co_name=function.__code__.co_name, co_qualname=function.__code__.co_qualname)
    return _Rewritten(code, CellType(rewriter.sites))


def _returning(value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Return(value), value)


@functools.lru_cache(maxsize=4096)
def _memo(code: CodeType, identity: int, globals_identity: int) -> list[_Rewritten | None]:
    """By identity too, since code objects from different files can be equal."""
    return []


def rewritten(function: FunctionType, hooks: Any) -> FunctionType:
    """The function itself if its source cannot be found, which serves for all but comprehensions."""
    memo = _memo(function.__code__, id(function.__code__), id(function.__globals__))
    if not memo:
        memo.append(_rewrite(function))
    if memo[0] is None:
        return function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cells |= {_HOOKS: CellType(hooks), _SITES: memo[0].sites}
    return with_code(function, memo[0].code, tuple(cells[name] for name in memo[0].code.co_freevars))
