"""Modules that the translated file imports."""

import pytest

KERNEL = "\n# fill : void (int* x)\ndef fill(x):\n    x[idx] = {}\n"
STRUCT = "import cudapy as cp\n@cp.struct\nclass P:\n x: int\n"
FILES = {
    "near.py": "open('ran', 'w')\nN = 11\n_HIDDEN = 1\ndef get(by=N): return by + N\n",
    "lib/far.py": "from near import N as M\nN = M * 3\n__all__ = ['N']\nOTHER = 1\n",
    "lib/near.py": "N = 0\n",
    "pack/__init__.py": "from . import part\nfrom .twin import twin\n",
    "pack/part.py": "from .inner.deep import D\nP = D + 1\n",
    "pack/twin.py": "def twin(): return 55\n",
    "pack/inner/deep.py": "from .. import twin\nD = 43\ndef up(): return twin() + 11\n",
    "ping.py": "import pong\nA = 70\ndef f(): return pong.g()\n",
    "pong.py": "from ping import A\ndef g(): return A + 7\n",
    "loop.py": "from loop import X\n",
    "overrides.py": "def apply():\n    import near\n    near.N = 12\napply()\n",
    "broken.py": "print 'old'\n",
}


@pytest.fixture(autouse=True)
def modules(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("imports", "value", "result"),
    [
        ("import near", "near.N", 11),
        ("from near import get\nN = 1000", "get()", 22),
        ("from near import *", "N", 11),
        ("from .near import N", "N", 11),
        ("import far as f\nTWICE = 2 * f.N", "TWICE", 66),
        ("OTHER = 5\nfrom far import *", "N + OTHER", 38),
        ("import pack", "pack.part.P", 44),
        ("import pack.inner.deep", "pack.inner.deep.up()", 66),
        ("from pack.twin import twin", "twin()", 55),
        ("from ping import f", "f()", 77),
        ("import broken, missing\nUNUSED = broken.x", "3", 3),
        ("try:\n from near import N\nexcept ImportError:\n N = 0", "N", 11),
        ("try:\n from near import *\nexcept ImportError:\n N = 0", "N", 11),
    ],
)
def test_a_module_is_read_and_never_run(command, tmp_path, imports, value, result):
    done = command(imports + KERNEL.format(value), "-I", "lib", "--emit", "ir:simplify")
    assert f" {result}" in [line for line in done.stdout.splitlines() if "store" in line][-1]
    assert done.stderr == "" and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("imports", "value", "advice"),
    [
        ("from far import N", "N", "name its folder with -I"),
        ("from near import gone", "gone", "the module `near` has no `gone`"),
        ("from near import *", "_HIDDEN", "`_HIDDEN`"),
        ("from loop import X", "X", "has no `X`"),
        ("from broken import X", "X", "broken.py:1:"),
        ("import near\nnear.N = 5", "near.get()", "`near.N` is assigned in line 2 of k.py"),
        ("N = 1\nfrom near import N", "N", "bound in line 1 and again"),
        ("from near import *\nif quick():\n N = 5", "N", "bound in line 1 and again"),
        ("import near, overrides", "near.N", "`near.N` is assigned in line 3 of overrides.py"),
        ("if clamps():\n def abs(x): return 1", "abs(-2)", "may replace the builtin `abs`"),
        (STRUCT + " if fast():\n  G = 1\n else:\n  G = 2", "P(1).G", "cannot tell `P.G`"),
        (STRUCT + " G = 1\nP.G = 2", "P(1).G", "cannot tell `P.G`"),
    ],
)
def test_what_the_text_does_not_tell_is_refused(command, imports, value, advice):
    assert advice in command(imports + KERNEL.format(value), status=1).stderr


def test_the_kernels_of_another_module_are_not_translated(command, tmp_path):
    (tmp_path / "other.py").write_text("N = 1" + KERNEL.replace("fill", "theirs").format(1))
    text = command("from other import *" + KERNEL.format("N")).stdout
    assert "launch_fill" in text and "theirs" not in text


@pytest.mark.parametrize(
    "imports", ["from cudapy.random import generator", "from cudapy import random\ngenerator = random.generator"]
)
def test_the_generator_is_built_in(command, imports):
    assert "_philox" in command(imports + KERNEL.format("generator(1, idx).integers(9)"), "--plain").stdout


def test_the_depfile_lists_the_files_that_were_read(command, tmp_path):
    (tmp_path / "lib").rename(tmp_path / "my $lib#")
    command("import far" + KERNEL.format("far.N"), "-Imy $lib#", "-o", "k out.cu", "--depfile", "k.d")
    assert (tmp_path / "k.d").read_text() == "k\\ out.cu: k.py my\\ $$lib\\#/far.py near.py\n"
    command("import ping" + KERNEL.format("1"), "-o", "k.cu", "--depfile", "k.d")
    assert (tmp_path / "k.d").read_text() == "k.cu: k.py\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--depfile", "k.d"], "needs one"),
        (["--header", "near.py", "-o", "k.cu"], "overwrite the input"),
        (["--header", "k.cu", "-o", "k.cu"], "one file"),
        (["--header", "-"], "one file"),
        (["--header", "k.h", "--emit", "ir"], "--header goes with"),
    ],
)
def test_outputs_that_make_no_sense_are_refused(command, tmp_path, arguments, advice):
    assert advice in command("from near import N" + KERNEL.format("N"), *arguments, status=2).stderr
    assert (tmp_path / "near.py").read_text() == FILES["near.py"] and not (tmp_path / "k.cu").exists()
