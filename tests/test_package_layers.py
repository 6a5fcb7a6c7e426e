"""The imports of the Python package have no cycle, wherever in a file they stand."""

import ast
import graphlib
from pathlib import Path

import pytest

import cudapy

ROOT = Path(cudapy.__file__).parent
MODULES = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("*.py")}


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for alias in node.names:
                named = (*base, alias.name), (*base, alias.name, "__init__"), base, (*base, "__init__")
                if "_core" not in named[0]:
                    yield next(each for each in named if each in MODULES)


@pytest.mark.parametrize("depth", [1, None], ids=["packages", "modules"])
def test_imports_run_one_way(depth):
    graph = {("_operators",): {("_ops",)}}  # Through `importlib`.
    for module in MODULES:
        graph.setdefault(module[:depth], set()).update({each[:depth] for each in imports_of(module)} - {module[:depth]})
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index(("_dtypes",)) < order.index(("_types",))
