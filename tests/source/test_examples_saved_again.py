"""Each example gives the same result however its file is saved."""

import functools
import re
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def rename(text, names):
    return re.sub(rf"(?<![.\w\"])({'|'.join(names)})\b", lambda match: names[match[1]], text)


def nest(text):
    return f"def everything():\n{textwrap.indent(text, '    ')}    return locals()\nglobals().update(everything())\n"


WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "latin-1": lambda text: ("# coding: latin-1\n" + rename(text, {"a": "ä", "c": "ç"})).encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t"),
    "continuations": lambda text: text.replace("] = ", "] = \\\n"),
    "non-ascii-names": lambda text: rename(text, {"a": "α", "c": "数", "total": "ｔotal", "z": "ζ"}),
    "cpp-keywords": lambda text: rename(text, {"a": "new", "c": "this", "k": "int64_t", "z": "switch"}),
    "nested": nest,
}


def run_saxpy(kernel):
    y = np.ones(9, np.float32)
    kernel(9)(2.0, np.arange(9, dtype=np.float32), y)
    return y


def run_mandelbrot(kernel):
    counts = np.zeros((450, 600), np.uint8)
    kernel(600, 450)(counts)
    return counts


def run_matmul(kernel):
    a, c = np.arange(12.0).reshape(3, 4), np.zeros((3, 3))
    kernel(3, 3)(a, a.T.copy(), c)
    return c


RUNS = {"saxpy": run_saxpy, "mandelbrot": run_mandelbrot, "matmul": run_matmul}


@functools.cache
def original_result(name):
    return RUNS[name](cp.compile(runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", RUNS)
def test_an_example_saved_another_way_gives_the_same_result(load, name, way):
    module = load(WAYS[way]((EXAMPLES / f"{name}.py").read_text()), "übung")
    assert original_result(name).any()
    np.testing.assert_array_equal(RUNS[name](cp.compile(getattr(module, name))), original_result(name))
