"""The rooms of the package and of the extension use one another in one direction, wherever in a file that is said."""

import ast
import graphlib
import importlib
import re
from pathlib import Path

import pytest

import cudapy
from cudapy import _callbacks

ROOT = Path(cudapy.__file__).parent
MODULES = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("*.py")}
BINDINGS = Path(__file__).parents[1] / "bindings"

# Each may use those before it.
ROOMS = (
    "_public _errors _types _source _runtime _kernels _arrays _staging random _programs cuda _interpreter _pycuda "
    "_gradients _kernel_format _pickling _callbacks types linalg fft scan gpuarray driver compiler characterize cumath "
    "curandom elementwise reduction tools autoinit autoprimaryctx core debug gl sparse __init__ __main__"
).split()
PROGRAM_ROOMS = (
    "__init__ generated primitives linalg functional ops operators routines random_arrays fusing fuse".split()
)
BINDING_ROOMS = "support device array staging kernel raw module.cpp".split()


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for alias in node.names:
                named = (*base, alias.name), (*base, alias.name, "__init__"), base, (*base, "__init__")
                if "_core" not in named[0]:
                    yield next(each for each in named if each in MODULES)


IMPORTS = {module: set(imports_of(module)) for module in MODULES}


def test_each_room_imports_only_earlier_ones():
    def rank(module):
        return ROOMS.index(module[0]), PROGRAM_ROOMS.index(module[1]) if module[0] == "_programs" else 0

    assert {module[0] for module in MODULES} == set(ROOMS)
    assert [(user, used) for user in MODULES for used in IMPORTS[user] if rank(used) > rank(user)] == []


def test_the_modules_have_no_cycle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_each_room_of_the_extension_includes_only_earlier_ones():
    for path in BINDINGS.rglob("*.[ch]*"):
        allowed = BINDING_ROOMS[: BINDING_ROOMS.index(path.relative_to(BINDINGS).parts[0]) + 1]
        assert set(re.findall(r'#include "bindings/(\w+)/', path.read_text())) <= set(allowed), path


def test_the_extension_reaches_the_package_only_through_the_table_of_callbacks():
    text = "".join(path.read_text() for path in BINDINGS.rglob("*.[ch]*"))
    listed = " ".join(_callbacks.TABLE.values()).split()
    assert sorted(set(re.findall(r'\bcall_?back\(\s*"(\w+)"', text))) == sorted(listed)
    assert all(getattr(_callbacks, name) is not None for name in listed)
    assert re.findall(r"PyImport_\w+\((.*?)\)", text) == ['"numpy"']


@pytest.mark.parametrize("name", ["cudapy", "cudapy.cuda", "cudapy.driver", "cudapy.linalg"])
def test_public_functions_and_classes_name_a_public_module(name):
    module = importlib.import_module(name)
    named = [value for value in map(vars(module).get, module.__all__) if hasattr(value, "__qualname__")]
    assert named and [value for value in named if "._" in value.__module__] == []
