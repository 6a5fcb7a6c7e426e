"""Makes the form of a function that runs while it is fused, in which calls and comprehensions pass through hooks.

    sum([x * k for x in xs])

becomes, with a function that runs the comprehension in Python after all,

    hooks.callee(sum)(hooks.comprehension(site, lambda: (k,), (lambda: xs,), lambda items: (x * k for x in items)))

Stores pass through hooks too, so that the steps that have yet to read something run before it changes.
Nested functions are left as they are, since a kernel may compile them. They are rewritten if the host calls them.
"""

from __future__ import annotations
import __future__

import ast
import copy
import functools
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from ... import _source
from ..._errors import CompileError
from ..primitives.captures import facts_of
from .sites import Comprehension, Site, as_nested_comprehension, bound_names, free_names
from .tracing import with_code

_HOOKS, _SITES = "__hooks__", "__sites__"
_IN_PLACE = {ast.Add: "iadd", ast.Sub: "isub", ast.Mult: "imul", ast.MatMult: "imatmul", ast.Div: "itruediv"}
_IN_PLACE |= {ast.FloorDiv: "ifloordiv", ast.Mod: "imod", ast.Pow: "ipow", ast.LShift: "ilshift", ast.RShift: "irshift"}
_IN_PLACE |= {ast.BitAnd: "iand", ast.BitOr: "ior", ast.BitXor: "ixor"}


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
    def __init__(self, function: FunctionType, text: str, tree: ast.AST) -> None:
        code = function.__code__
        self.sites: list[Site] = []
        self._function, self._text = function, text
        self._variables = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        self._summed: ast.AST | None = None
        declarations = [node for node in ast.walk(tree) if isinstance(node, ast.Global | ast.Nonlocal)]
        self._outer_variables = {name for node in declarations for name in node.names}
        self._shared_names = set(_names_in_own_scope(tree))

    def _leave(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_Lambda = visit_ClassDef = _leave

    def visit_Call(self, node: ast.Call) -> Any:
        if nested := as_nested_comprehension(node, self._variables | set(self._function.__globals__)):
            return self.visit(nested)
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name == "super" and not node.args and "__class__" in self._variables:  # It may end up inside a lambda.
            return _expression(f"super(__class__, {self._function.__code__.co_varnames[0]})", node)
        if name == "sum" and node.args and name not in self._variables and name not in self._function.__globals__:
            self._summed = node.args[0]
        self.generic_visit(node)
        node.func = _expression(f"{_HOOKS}.callee(function)", node.func, function=node.func)
        return node

    def _visit_comprehension(self, node: Comprehension) -> Any:
        if not self._shared_names.isdisjoint(_named(node)):  # `:=` passes values in or out, so the order matters.
            return self._visit_clauses(node)
        site = Site(node, self._function, self._text, self._variables)
        site.is_summed = node is self._summed and len(site.levels) == 1
        number = len(self.sites)
        self.sites.append(site)
        sources = {f"__{k}": self.visit(copy.deepcopy(each)) for k, each in enumerate(site.sources) if each}
        thunks = "".join(f"lambda: __{k}, " if each else "None, " for k, each in enumerate(site.sources))
        node.generators[0].iter = _expression("__items__", node)
        self._visit_clauses(node)
        plain = ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node)
        values = "".join(f"{name}, " for name in site.variables)
        arguments = f"{_SITES}[{number}], lambda: ({values}), ({thunks}), lambda __items__: __plain"
        return _expression(f"{_HOOKS}.comprehension({arguments})", node, __plain=plain, **sources)

    visit_ListComp = visit_GeneratorExp = _visit_comprehension

    def _visit_clauses(self, node: Comprehension) -> Comprehension:
        outer = self._variables
        self._variables = outer.union(*(bound_names(clause.target) for clause in node.generators))
        self.generic_visit(node)
        self._variables = outer
        return node

    def _visit_member(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            hook = "with_new_attribute" if isinstance(node, ast.Attribute) else "with_new_item"
            node.value = _expression(f"{_HOOKS}.{hook}(__owner)", node.value, __owner=node.value)
        return node

    visit_Attribute = visit_Subscript = _visit_member

    def _rebinding(self, targets: list[ast.expr], value: ast.expr) -> ast.expr:
        names = sorted(self._outer_variables & set().union(*map(bound_names, targets)))
        return _expression(f"{_HOOKS}.rebinding({names}, __value)", value, __value=value) if names else value

    def _visit_assignment(self, node: ast.Assign | ast.NamedExpr) -> ast.AST:
        self.generic_visit(node)
        node.value = self._rebinding(node.targets if isinstance(node, ast.Assign) else [node.target], node.value)
        return node

    visit_Assign = visit_NamedExpr = _visit_assignment

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        """`a[k] += v` becomes `o = a; i = k; o[i] = hooks.update("iadd", o[i], v)`."""
        target, steps = node.target, []
        for field in ("value", "slice"):
            if part := getattr(target, field, None):
                held = ast.copy_location(ast.Name(f"__{field}__", ast.Store()), part)
                steps.append(ast.copy_location(ast.Assign([held], self.visit(part)), node))
                setattr(target, field, _expression(held.id, part))
        old = copy.copy(target)
        old.ctx = ast.Load()
        template = f"{_HOOKS}.update({_IN_PLACE[type(node.op)]!r}, __old, __value)"
        value = self._rebinding([target], _expression(template, node, __old=old, __value=self.visit(node.value)))
        return [*steps, ast.copy_location(ast.Assign([self.visit(target)], value), node)]

    def _visit_catching(self, node: ast.Try | ast.TryStar | ast.With) -> ast.AST:
        self.generic_visit(node)
        if not (isinstance(node, ast.With) or node.handlers):
            return node
        return ast.copy_location(ast.With([ast.withitem(_expression(f"{_HOOKS}.guarding()", node))], [node]), node)

    visit_Try = visit_TryStar = visit_With = _visit_catching


def _named(node: ast.AST) -> set[str]:
    return {part.target.id for part in ast.walk(node) if isinstance(part, ast.NamedExpr)}


def _names_in_own_scope(node: ast.AST) -> Iterator[str]:
    """All that a function mentions, but for a comprehension's own `:=` variables and targets."""
    if isinstance(node, Comprehension):
        yield from set(free_names(node)) - _named(node)
    elif isinstance(node, ast.Global | ast.Nonlocal):
        yield from node.names
    elif isinstance(node, ast.Name | ast.arg):
        yield node.id if isinstance(node, ast.Name) else node.arg
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names_in_own_scope(child)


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
    if found is None or _has_mangled_names(function):
        return None
    node, text = found
    rewriter = _Rewriter(function, text, node)
    body = node.body if isinstance(node, ast.FunctionDef) else [ast.copy_location(ast.Return(node.body), node.body)]
    scope: Any = ast.parse(f"def _({', '.join([_HOOKS, _SITES, *function.__code__.co_freevars])}):\n def __f(): pass")
    inner = scope.body[0].body[0]
    inner.args, inner.body = node.args, rewriter.visit(ast.Module(list(body), [])).body
    ast.copy_location(inner, node)
    flags = function.__code__.co_flags & __future__.annotations.compiler_flag
    code = compile(scope, function.__code__.co_filename, "exec", flags, dont_inherit=True)
    for name in ("_", "__f"):
        code = next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)
    code = code.replace(co_name=function.__code__.co_name, co_qualname=function.__code__.co_qualname)
    return _Rewritten(code, CellType(rewriter.sites))


def _has_mangled_names(function: FunctionType) -> bool:
    """As for `self.__size`, which means something else outside its class."""
    prefixes = tuple(f"_{part.lstrip('_')}__" for part in function.__code__.co_qualname.split(".")[:-1])
    return any(name.startswith(prefixes) for name in facts_of(function.__code__).names)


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
