"""`from module import *` brings the command the names that it brings Python."""

import importlib
import re
from pathlib import Path

import pytest

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "reference" / "language.md"
# Later versions of Python have them.
RECENT = {"math": {"fma", "sumprod"}}
# These came to `math` after CUDA's functions of those names, and are left to an import by name.
LATE = {"math": {"fmax", "fmin", "signbit"}}


def builtins_under(module):
    """A test of the checker keeps this list equal to its table."""
    rows = re.findall(rf"^\| `{module}` \|[^|]*\|(.*)", REFERENCE.read_text(), re.M)
    words = re.findall(r"`(\S+)`", " ".join(rows))
    return {word.replace("[f]", ending) for word in words for ending in ("", "f")}


@pytest.mark.parametrize("module", ["math", "cmath", "operator", "numpy"])
def test_a_star_replaces_just_the_names_that_it_does_in_python(command, module):
    exported = {}
    exec(f"from {module} import *", exported)
    names = builtins_under(module) - LATE.get(module, set())
    assert len(names) > 25
    brought = names & {*exported, *RECENT.get(module, ())}
    # A name that the star brings is defined. Any other keeps the value that it has above the star.
    source = [f"{name} = 7" for name in names - brought]
    source += [f"from {module} import *", f"import {module}", "# kernel : void (int* x)", "def kernel(x):"]
    source += [f"    x[0] = 1 if {name} == 7 else undefined" for name in names - brought]
    for name in brought:
        is_function = callable(getattr(importlib.import_module(module), name, len))
        source.append(f"    x[0] = 1 if {name} is {module}.{name} else undefined" if is_function else f"    y = {name}")
    assert command("\n".join(source)).stderr == ""
