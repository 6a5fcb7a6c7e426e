"""A comprehension in the user's source, and the kernel-language functions that are cut from it."""

from __future__ import annotations

import ast
import copy
import linecache
import re
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from ... import _source
from ..generated import GENERATED_FILE

Comprehension: TypeAlias = ast.ListComp | ast.GeneratorExp


def bound_names(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)}


def free_names(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in bound:
        yield node.id
    elif isinstance(node, Comprehension):
        for clause in node.generators:
            yield from free_names(clause.iter, bound)
            bound |= bound_names(clause.target)
            for condition in clause.ifs:
                yield from free_names(condition, bound)
        yield from free_names(node.elt, bound)
    else:
        if isinstance(node, ast.Lambda):
            bound |= {parameter.arg for parameter in ast.walk(node.args) if isinstance(parameter, ast.arg)}
        for child in ast.iter_child_nodes(node):
            yield from free_names(child, bound)


def _builtin_called(node: ast.AST, shadowed: set[str]) -> str | None:
    is_plain = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id not in shadowed
    return node.func.id if is_plain else None  # type: ignore[attr-defined]


def _is_pythons(node: ast.AST, shadowed: set[str]) -> bool:
    """Whether an expression gives Python's numbers, even from NumPy's."""
    match node:
        case ast.Constant() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Attribute(value=ast.Name(id="math"))):
            return True
        case ast.IfExp():
            return _is_pythons(node.body, shadowed) and _is_pythons(node.orelse, shadowed)
        case ast.UnaryOp() | ast.BinOp() | ast.BoolOp() | ast.Compare() | ast.Tuple() | ast.List():
            return all(_is_pythons(part, shadowed) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
    return _builtin_called(node, shadowed) in ("bool", "int", "float", "complex", "len", "any", "all")


def _takes_just(function: ast.Lambda, count: int) -> bool:
    names = [parameter.arg for parameter in function.args.args]
    return len(names) == count and ast.unparse(function.args) == ", ".join(names)


def as_nested_comprehension(call: ast.Call, shadowed: set[str]) -> Comprehension | None:
    """The equivalent of a `map` whose lambda gives a list, which no kernel could return."""
    if _builtin_called(call, shadowed) != "map":
        return None
    made = _IntoKernelLanguage(shadowed).visit(copy.deepcopy(call))
    return made if isinstance(made, ast.GeneratorExp) and isinstance(made.elt, Comprehension) else None


class _IntoKernelLanguage(ast.NodeTransformer):
    """Writes `map`, `filter`, and `list` or `len` of a comprehension, as comprehensions. Marks what it makes."""

    def __init__(self, shadowed: set[str]) -> None:
        self._shadowed = shadowed

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name, args = _builtin_called(node, self._shadowed), node.args
        texts = [f"({ast.unparse(argument)})" for argument in args]
        items = ", ".join(f"_m{node.lineno}_{node.col_offset}_{k}" for k in range(1, len(args)))
        if name == "map" and len(args) > 1 and not node.keywords:
            source = texts[1] if len(args) == 2 else f"zip({', '.join(texts[1:])})"
            if isinstance(args[0], ast.Lambda) and _takes_just(args[0], len(args) - 1):
                return self._made(f"(({ast.unparse(args[0].body)}) for {ast.unparse(args[0].args)} in {source})", node)
            return self._made(f"({texts[0]}({items}) for {items} in {source})", node)
        if name == "filter" and len(args) == 2:
            test = items if texts[0] == "(None)" else f"{texts[0]}({items})"
            return self._made(f"({items} for {items} in {texts[1]} if {test})", node)
        if name in ("list", "len") and len(args) == 1 and isinstance(args[0], Comprehension):
            return self._made(texts[0] if name == "list" else f"sum(1 for _ in ({texts[0][2:-2]}))", node)
        return node

    def _made(self, text: str, original: ast.AST) -> ast.AST:
        made = ast.parse(text, mode="eval").body
        for part in ast.walk(made):
            ast.copy_location(part, original)
            vars(part)["is_made"] = True
        return made


class Site:
    """A comprehension, with those that are directly its items: one level for each dimension of the result."""

    def __init__(self, node: Comprehension, function: FunctionType, text: str, variables: set[str]) -> None:
        self.filename, self.line, self.column = function.__code__.co_filename, node.lineno, node.col_offset + 1
        self.is_summed = False  # All that it is for is a call of `sum`.
        self._globals, self._text = function.__globals__, text
        self._shadowed = variables | set(function.__globals__)
        self._functions: dict[tuple[Any, ...], FunctionType] = {}
        self.levels: list[list[ast.comprehension]] = []
        self.sources: list[ast.expr | None] = []  # Of each clause: what it runs over, if the host can evaluate that.
        # What `:=` assigns is each item's own, since the items have no order.
        named = [part for part in ast.walk(node) if isinstance(part, ast.NamedExpr)]
        targets = {part.target.id for part in named}
        used: list[str] = []
        self.item: ast.expr = copy.deepcopy(node)
        while isinstance(self.item, Comprehension):
            self.levels.append(self.item.generators)
            for clause in self.item.generators:
                is_independent = not self.sources or targets.isdisjoint(free_names(clause.iter))
                self.sources.append(clause.iter if is_independent else None)
                if not is_independent:
                    used += free_names(clause.iter, frozenset(targets))
                targets |= bound_names(clause.target)
                clause.ifs = [self._translate(condition) for condition in clause.ifs]
                used += [name for condition in clause.ifs for name in free_names(condition, frozenset(targets))]
            self.item = self._translate(self.item.elt)
        used += free_names(self.item, frozenset(targets))
        self.gives_python_numbers = _is_pythons(self.item, self._shadowed)
        self.is_list = isinstance(node, ast.ListComp)
        self.is_plain_list = self.is_list and len(self.sources) == 1 and not node.generators[0].ifs
        # The variables of the function that the kernels need. They find its globals by themselves.
        self.variables = [name for name in dict.fromkeys(used) if name in variables]

    def _translate(self, node: ast.expr) -> ast.expr:
        translated: ast.expr = _IntoKernelLanguage(self._shadowed).visit(node)
        return translated

    def walk(self, source: ast.expr, index: str) -> tuple[str, str]:
        """For what a clause runs over inside a kernel: the text of its length, and of its item at an index."""
        name = _builtin_called(source, self._shadowed)
        if isinstance(source, ast.Call) and source.args:
            texts = [f"({ast.unparse(value)})" for value in (*source.args, *(k.value for k in source.keywords))]
            if name == "zip":
                lengths, items = zip(*(self.walk(part, index) for part in source.args), strict=True)
                length = f"min(({', '.join(lengths)},))"
                if source.keywords:  # A kernel's own `zip`, over what is left of each, raises for `strict`.
                    rests = [*(f"range({length}, {each})" for each in lengths), *map(ast.unparse, source.keywords)]
                    length = f"({length} + sum(1 for _ in zip({', '.join(rests)})))"
                return length, f"({', '.join(items)},)"
            if name in ("enumerate", "reversed"):
                length, item = self.walk(source.args[0], index)
                if name == "reversed":
                    return self.walk(source.args[0], f"({length} - 1 - {index})")
                return length, f"({' + '.join([index, *texts[1:]])}, {item})"
        return f"len({ast.unparse(source)})", f"({ast.unparse(source)})[{index}]"

    def in_users_terms(self, message: str, at: ast.expr) -> str:
        """An error's text, with the user's own line in place of what `function` made of `at`, and no generated code."""
        parts = re.split(r"(?m)^(?=.*:\d+:\d+: note: )", message)
        kept = [part for part in parts[1:] if "def comprehension(" not in part and not part.startswith(GENERATED_FILE)]

        def own_line(shown: re.Match[str]) -> str:
            number = int(shown["number"])
            is_made = at.lineno <= number <= (at.end_lineno or at.lineno)
            line = linecache.getline(self.filename, number).rstrip() if is_made else ""
            return shown["start"] + line if line else shown[0]

        excerpt = rf"(?m)^(?P<start>{re.escape(self.filename)}:(?P<number>\d+):.*\n *\d+ \| ).*"
        text = re.sub(excerpt, own_line, "".join([parts[0], *kept])).rstrip()
        return re.sub(r"index the array, as in `.*\[idx\]`", "write a nested comprehension over the array", text)

    def function(self, parameters: Sequence[str], steps: Sequence[str], result: str, at: ast.expr) -> FunctionType:
        """Takes some steps, and returns `result`, in which `...` stands for `at`. That keeps its place in the file."""
        key = (*parameters, *steps, result, at)
        if key not in self._functions:
            is_intact = not any(hasattr(part, "is_made") for part in ast.walk(at))
            own = (is_intact and ast.get_source_segment(self._text, at)) or ast.unparse(at)
            placed = f"(\n{' ' * at.col_offset}{own})"
            before, _, after = result.partition("...") if result.startswith("...") else ("\n" + result, "", "")
            text = f"def comprehension({', '.join(parameters)}): {'; '.join([*steps, 'return ('])}"
            text += f"{before or placed}{after})\n"
            first_line = max(at.lineno - 1, 1)
            module = compile("\n" * (first_line - 1) + text, self.filename, "exec", dont_inherit=True)
            code = next(constant for constant in module.co_consts if isinstance(constant, CodeType))
            self._functions[key] = FunctionType(code, self._globals)
            _source.supply(self._functions[key], _source.Text(text, first_line))
        return self._functions[key]
