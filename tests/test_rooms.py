"""C++ includes run one way between the rooms that docs/internals/architecture.md describes."""

import graphlib
import re
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).resolve().parents[1]

# Each room, with those right below it. It may include these, and all that they may. A room takes in its folders.
BELOW = {
    "common": [],
    "runtime": ["common"],
    "compiler/support": ["common"],
    "compiler/syntax": ["compiler/support"],
    "compiler/ir": ["compiler/support"],
    "compiler/check": ["compiler/syntax", "compiler/ir"],
    "compiler/source_host": ["compiler/check"],
    "compiler/analysis": ["compiler/ir"],
    "compiler/instrument": ["compiler/analysis"],
    "compiler/passes": ["compiler/analysis"],
    "compiler/schedule": ["compiler/passes"],
    "compiler/gradient": ["compiler/passes"],
    "compiler/pipeline": ["compiler/schedule"],
    "compiler/emit": ["compiler/ir"],
    "compiler/launch": ["compiler/pipeline", "compiler/instrument", "compiler/emit"],
    "compiler/standalone": ["compiler/launch"],
    "command": ["compiler/source_host", "compiler/standalone", "runtime"],
    "bindings/support": ["compiler/support", "runtime"],
    "bindings/device": ["bindings/support"],
    "bindings/array": ["bindings/device"],
    "bindings/staging": ["bindings/array", "compiler/check"],
    "bindings/kernel": [
        "bindings/staging",
        "compiler/source_host",
        "compiler/launch",
        "compiler/gradient",
        "compiler/standalone",
    ],
    "bindings/raw": ["bindings/array"],
    "bindings/module.cpp": ["bindings/kernel", "bindings/raw"],
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](?:embedded/)?(.+?)[">]', re.MULTILINE)
HOUSES = sorted({room.partition("/")[0] for room in BELOW})


def room_of(path):
    rooms = [room for room in BELOW if PurePosixPath(path).is_relative_to(room)]
    assert rooms, f"{path} is in no room: add one to the table"
    return rooms[0]


def within_reach(room):
    return {room}.union(*map(within_reach, BELOW[room]))


def wrong_includes(path, text):
    """Paths start at the root, but for a neighbour's name and for system headers."""
    reach = within_reach(room_of(path))
    for name in INCLUDE.findall(text):
        ours = name.partition("/")[0] in [*HOUSES, "tests"]
        if ".." in name or (ours and room_of(name) not in reach):
            yield f"{path} may not include {name}"
        if name == "Python.h" and "bindings/support" not in reach:
            yield f"{path} may not include {name}"


def test_includes_run_one_way():
    graphlib.TopologicalSorter(BELOW).prepare()
    files = [file for house in HOUSES for file in (ROOT / house).rglob("*") if file.suffix in (".h", ".cpp")]
    texts = {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in files}
    assert {room_of(path) for path in texts} == set(BELOW)
    assert [wrong for path, text in texts.items() for wrong in wrong_includes(path, text)] == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("runtime/cuda/a.cpp", '"compiler/support/types.h"'),
        ("runtime/a.cpp", '"embedded/compiler/emit/prelude/base.h.inc"'),
        ("runtime/a.cpp", '"../compiler/ir/expr.h"'),
        ("compiler/launch/a.h", "<runtime/device.h>"),
        ("compiler/analysis/a.h", '"compiler/syntax/ast.h"'),
        ("command/a.cpp", "<Python.h>"),
    ],
)
def test_an_include_the_wrong_way_is_found(path, name):
    assert len(list(wrong_includes(path, f"#include <vector>\n#include {name}\n"))) == 1
