"""Holds our parser against this Python's, on each file of its standard library: shapes, values and positions.

    python compare_with_cpython.py DUMP_TREE [--all] [FILE...]

Without --all, it leaves out the library's own tests (three fifths of its text), but for those of the grammar.
"""

import argparse
import ast
import itertools
import json
import re
import struct
import subprocess
import sys
import sysconfig
import tokenize
import warnings
from pathlib import Path

GRAMMAR_TESTS = re.compile(
    r"test_(grammar|fstring|patma|type_params|named_expressions|except_star|unicode_identifiers)"
)
OPERATORS = {
    **{"UAdd": "+", "USub": "-", "Invert": "~", "Not": "not", "And": "and", "Or": "or", "Add": "+", "Sub": "-"},
    **{"Mult": "*", "MatMult": "@", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**", "LShift": "<<"},
    **{"RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<="},
    **{"Gt": ">", "GtE": ">=", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in"},
}
COMPREHENSIONS = ["GeneratorExp", "ListComp", "SetComp", "DictComp"]
# Our name for a node where it differs. None: we have no such node, and its children belong to its parent.
NAMES = {
    **{"JoinedStr": "FString", "UnaryOp": "Unary", "BinOp": "Binary", "IfExp": "Conditional", "NamedExpr": "Named"},
    **{"YieldFrom": "Yield", "Expr": "ExprStmt", "AsyncFor": "For", "AsyncWith": "With", "TryStar": "Try"},
    **{"AsyncFunctionDef": "FunctionDef", "ImportFrom": "Import", "Nonlocal": "Global"},
    **dict.fromkeys(COMPREHENSIONS, "Comprehension"),
    **dict.fromkeys(["keyword", "comprehension", "withitem", "ExceptHandler", "match_case", "FormattedValue"]),
    **dict.fromkeys(["TypeVar", "ParamSpec", "TypeVarTuple"]),
}
# The order of a node's children where ours differs.
ORDERS = {
    "Named": "value target",
    "Assign": "value targets",
    "AnnAssign": "value target annotation",
    "For": "iter target body orelse",
    "comprehension": "iter target ifs",
    "Comprehension": "generators elt key value",
    "FunctionDef": "decorator_list type_params args returns body",
    "ClassDef": "decorator_list type_params bases keywords body",
}


def spelling(operator):
    return OPERATORS[type(operator).__name__]


def text_bytes(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text).encode().hex()


def bits(number):
    return struct.pack(">d", number).hex()


def constant_words(value):
    match value:
        case str():
            return ["str", text_bytes(value)]
        case bytes():
            return ["bytes", value.hex()]
        case float():
            return ["float", bits(value)]
        case complex():
            return ["complex", bits(value.imag)]
        case int() if value >= 2**64:
            return ["big", bits(float(value) if value < 2**1024 - 2**970 else float("inf"))]
    return [value]


def parameters(arguments):
    """Each as (kind, arg, default)."""
    positional = [(0, arg) for arg in arguments.posonlyargs] + [(1, arg) for arg in arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    every = [(*each, default) for each, default in zip(positional, defaults, strict=True)]
    every.append((2, arguments.vararg, None))
    every += [(3, *each) for each in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
    return [each for each in [*every, (4, arguments.kwarg, None)] if each[1]]


def fstring_words(node):
    words = []
    for is_text, parts in itertools.groupby(node.values, lambda part: isinstance(part, ast.Constant)):
        if is_text:
            words += filter(None, [text_bytes("".join(part.value for part in parts))])
        else:
            words += [f"!{max(part.conversion, 0)}" for part in parts]
    return words


def label_words(node):
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word) | ast.ClassDef(name=word):
            return [word]
        case ast.Constant():
            return constant_words(node.value)
        case ast.UnaryOp() | ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            return [spelling(node.op)]
        case ast.Compare():
            return map(spelling, node.ops)
        case ast.Call():
            return [keyword.arg or "" for keyword in node.keywords]
        case ast.Slice():
            return [f"{bool(node.lower):d}{bool(node.upper):d}{bool(node.step):d}"]
        case ast.JoinedStr():
            return fstring_words(node)
        case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
            words = [f"{a.arg}{kind}{bool(a.annotation):d}{bool(value):d}" for kind, a, value in parameters(node.args)]
            return words if isinstance(node, ast.Lambda) else [node.name, *words]
        case ast.If() | ast.While() | ast.For() | ast.AsyncFor():
            return [len(node.orelse)]
        case ast.Global() | ast.Nonlocal():
            return node.names
        case ast.Import() | ast.ImportFrom():
            names = [f"{alias.name}={alias.asname or ''}" for alias in node.names]
            return [getattr(node, "level", 0), getattr(node, "module", None) or "", *names]
    return [COMPREHENSIONS.index(type(node).__name__)] if hasattr(node, "generators") else []


def pattern_as_expression(node):
    """Without positions, since the nodes differ."""
    convert = pattern_as_expression
    match node:
        case ast.MatchValue():
            return node.value
        case ast.MatchSingleton():
            return ast.Constant(node.value)
        case ast.MatchSequence():
            return ast.List([convert(each) for each in node.patterns])
        case ast.MatchStar():
            return ast.Starred(ast.Name(node.name or "_"))
        case ast.MatchAs():
            name = ast.Name(node.name or "_")
            return ast.NamedExpr(name, convert(node.pattern)) if node.pattern else name
        case ast.MatchOr(patterns=[*others, last]):
            return ast.BinOp(convert(ast.MatchOr(others)), ast.BitOr(), convert(last)) if others else convert(last)
        case ast.MatchMapping():
            return ast.Dict(node.keys, [*map(convert, node.patterns), node.rest and ast.Name(node.rest)])
    keywords = [ast.keyword(name, convert(each)) for name, each in zip(node.kwd_attrs, node.kwd_patterns, strict=True)]
    return ast.Call(node.cls, [convert(each) for each in node.patterns], keywords)


class Expectation:
    """Turns CPython's tree into the form that dump_tree prints. A position of None matches any."""

    def __init__(self, text):
        self.text = text.encode()
        self.line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self.text.split(b"\n"))]

    def span(self, node):
        if getattr(node, "end_lineno", None) is None:
            return [None, None]
        end = self.line_starts[node.end_lineno - 1] + node.end_col_offset
        # CPython counts a closing semicolon as part of a compound statement.
        return [self.line_starts[node.lineno - 1] + node.col_offset, None if self.text[end - 1 : end] == b";" else end]

    def merge_elifs(self, node):
        while len(node.orelse) == 1 and self.text.startswith(b"elif", self.span(node.orelse[0])[0]):
            [branch] = node.orelse
            if not isinstance(branch, ast.If):
                break
            node.body += [branch.test, *branch.body]
            node.orelse = branch.orelse

    def trees(self, node, placed=True):
        if isinstance(node, list):
            return [tree for item in node for tree in self.trees(item, placed)]
        if isinstance(node, ast.arguments):
            return self.trees([[arg.annotation, default] for _, arg, default in parameters(node)], placed)
        if isinstance(node, ast.pattern):
            return self.trees(pattern_as_expression(node), placed)
        if isinstance(node, ast.If):
            self.merge_elifs(node)
        name = NAMES.get(type(node).__name__, type(node).__name__)
        if name and not isinstance(node, ast.expr | ast.stmt | ast.Module):
            return []
        order = ORDERS.get(name or type(node).__name__)
        children = [getattr(node, field, None) for field in (order.split() if order else node._fields)]
        if name == "FString":
            children = [part for part in node.values if not isinstance(part, ast.Constant)]
        # Positions inside f-strings changed from version to version.
        below = self.trees(children, placed and name != "FString")
        if name is None:
            return below
        return [[" ".join(map(str, [name, *label_words(node)])), *(self.span(node) if placed else [None] * 2), *below]]


def first_difference(ours, theirs):
    """The innermost pair of nodes that differ, or None. A label that ends in "?" holds a named escape."""
    for pair in zip(ours[3:], theirs[3:], strict=False):
        if found := first_difference(*pair):
            return found
    same_label = ours[0] == theirs[0] or (ours[0].endswith(" ?") and theirs[0].startswith(ours[0][:-1]))
    if same_label and len(ours) == len(theirs) and all(theirs[i] in (None, ours[i]) for i in (1, 2)):
        return None
    return ours, theirs


def compare(path, dumper):
    """A description of what differs, "" if nothing does, or None if the file is not valid Python."""
    try:
        with tokenize.open(path) as file:
            text = file.read()
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    print(path, file=dumper.stdin, flush=True)
    ours = json.loads(dumper.stdout.readline())
    if isinstance(ours, str):
        return bytes.fromhex(ours).decode()
    found = first_difference(ours, Expectation(text).trees(tree)[0])
    if found is None:
        return ""
    line = text.encode()[: found[0][1]].count(b"\n") + 1
    return f"{path}:{line}:\n  ours:   {str(found[0])[:300]}\n  theirs: {str(found[1])[:300]}"


def library_files(with_tests):
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        folders = set(path.relative_to(root).parts)
        is_test = folders & {"test", "tests", "idle_test"}
        if "site-packages" not in folders and (with_tests or not is_test or GRAMMAR_TESTS.match(path.name)):
            yield path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump_tree")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)
    files = arguments.files or library_files(arguments.all)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([arguments.dump_tree], **pipes) as dumper:
        results = [compare(path, dumper) for path in files]
    differences = list(filter(None, results))
    print(*differences, sep="\n")
    print(f"{results.count('')} files agree, {len(differences)} differ, {results.count(None)} are not valid Python")
    return 1 if differences or "" not in results else 0


if __name__ == "__main__":
    sys.exit(main())
