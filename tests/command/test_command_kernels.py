"""Which functions of a file become kernels."""

import re
import sysconfig
from pathlib import Path

import pytest

PROGRAM = """
import sys
import cudapy as cp
from cudapy import cuda

GAIN = 2 * 1.25
open("ran", "w").close()

# store : void (float* x, float v)
def store(x, v):
    x[idx] = v

# twice : float (float v)
def twice(v):
    return v * GAIN

# commented : void (float* x)
def commented(x):
    store(x, twice(x[idx]))

def annotated(x: cp.Array[cp.float32, 2], n: int) -> None:
    x[idx, idy] = n

@cp.kernel
def decorated(x: "cp.Array[cp.int32]"):
    x[idx] = 1

@cuda.jit("void(float32[:])")
def ported(x):
    x[cuda.grid(1)] = 1

def untyped(a, b, c):
    a[idx] = b + c

def report(n: int, seconds: float) -> None:
    print({n: seconds}, file=sys.stderr)

def run(x: cp.Array[cp.int32]) -> None:
    decorated(len(x))(x)

async def main() -> None:
    with cp.device("cpu"):
        cp.compile(commented)(1)([1.0])
        ported[1, 1]([1.0])
"""


def launchers(done):
    return re.findall(r'extern "C" int launch_(\w+)', done.stdout)


def test_kernels_are_told_from_helpers_and_host_code(command, tmp_path):
    done = command(PROGRAM)
    assert launchers(done) == ["commented", "annotated", "decorated", "ported"]
    assert done.stderr == "" and not (tmp_path / "ran").exists()


def test_named_kernels_may_be_helpers(command):
    assert launchers(command(PROGRAM, "--kernel", "store", "--kernel", "commented")) == ["store", "commented"]


def test_sig_types_the_function_that_it_suits_and_overrides_a_comment(command):
    assert launchers(command(PROGRAM, "--sig", "void (int*, int, int)")) == ["untyped"]
    done = command(PROGRAM, "--kernel", "store", "--sig", "void (double*, double)")
    assert re.search(r"launch_store\([^)]*double\*", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--kernel", "comented"], "did you mean `commented`?"),
        (["--kernel", "untyped"], "the type of `a` is not declared"),
        (["--kernel", "twice"], "return"),
        (["--sig", "void (flaot*)"], "did you mean `float`?"),
    ],
)
def test_a_wrong_choice_is_explained(command, arguments, advice):
    assert advice in command(PROGRAM, *arguments, status=1).stderr


FILL = "# fill : void (int* x)\ndef fill(x):\n    x[idx] = N\n"


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("", "no kernel was found"),
        ("def fill(x):\n    x[idx] = 1\n", "signature comment"),
        ("N = int(input())\n" + FILL, "k.py:4:14: error: `N` is computed by host code"),
        ("N = 1\n" + FILL + "N = 2\n", "again in line 5"),
        ("N = 1\n" + FILL + FILL, "two kernels are called `fill`"),
        ("N = 1\n" + FILL + "# other : void (int\ndef other(n): pass\n", "malformed signature"),
        ("N = 1\n" + FILL + "print 'done'\n", "Python 2"),
    ],
)
def test_a_file_that_cannot_be_translated_says_why(command, source, advice):
    assert advice in command(source, status=1).stderr


def test_a_kernel_that_is_passed_over_gets_a_warning(command):
    nested = "def main():\n    # inner : void (int* x)\n    def inner(x): pass\n"
    done = command("import cudapy as cp\nN = 1\n" + FILL + "@cp.kernel\ndef loose(x): pass\n" + nested)
    assert launchers(done) == ["fill"]
    assert "`loose` is not translated" in done.stderr and "`inner` is not translated" in done.stderr


def test_a_constant_that_a_star_import_may_replace_gets_a_warning(command):
    assert "may replace `N`" in command("N = 1\nfrom config import *\n" + FILL).stderr
    assert command("from config import *\nN = 1\nfrom math import *\n" + FILL).stderr == ""


def test_a_sample_of_the_standard_library_is_passed_over(command):
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[::8]
    assert modules
    for module in modules:
        source = module.read_bytes() + b"\n" + FILL.replace("N", "1").encode()
        assert launchers(command(source, name=module.name)) == ["fill"]
