import linecache
import os
import subprocess
import sys
import zipfile
import zipimport
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp

SEVEN = "def kernel(out):\n    out[0] = 7\n"


def result(function):
    out = np.zeros(1, np.int32)
    cp.compile(function)(1)(out)
    return out[0]


def edit(module, old, new):
    path = Path(module.__file__)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(0, 0))


# Each defines a `kernel` that stores 7.
LAYOUTS = {
    "no-final-newline": SEVEN.rstrip(),
    "one-line": "def kernel(out): out[0] = 7\nother = 1\n",
    "comment-at-the-margin": "if True:\n  def kernel(out):\n    v = 7\n# margin\n    out[0] = v\n  other = 1\n",
    "string-at-the-margin": "class A:\n  def f(out):\n"
    '    """a\ndef b():\n"""\n    out[0] = 7\n    """c\nd"""\nkernel = A.f\n',
    "bracket-at-the-margin": "def kernel(\nout\n):\n    out[0] = (\n7\n)\n",
    "continuation": "def \\\n  kernel(out):\n    out[0] = \\\n7\n",
    "form-feed": "\f\n\fdef kernel(out):\n    out[0] = 7\n\f\nother = 1\n",
    "unicode-line-separators": "# a\u2028b\x85c\x1cd\n" + SEVEN,
    "after-a-string-like-a-comment": "text = '''\n# kernel : void (float)'''\n" + SEVEN,
    "decorated": "same = lambda *a: lambda f: f\n@same(\n  1,\nlambda: 2)\n# note\n@same()\n" + SEVEN,
    "namesakes": SEVEN + "first = kernel\n" + SEVEN.replace("7", "8") + "kernel = first\n",
    "private-names": "class A:\n  def f(self, out):\n    __v = 7\n    out[0] = __v\nkernel = A().f\n",
    "class-method": "class A:\n  N = 7\n  @classmethod\n  def f(cls, out):\n    out[0] = cls.N\nkernel = A.f\n",
    "imported-object": "from fractions import math as m\nfrom os import environ\ndef kernel(out):\n"
    "    out[0] = m.floor(7.5)\n",
    "future-annotations": "from __future__ import annotations\ndef kernel(out):\n    def f(v: int) -> int:\n"
    "        return v\n    out[0] = f(7)\n",
    "recursive-in-a-block": "if True:\n  def f(n):\n    return 7 if n == 0 else f(n - 1)\n"
    "def kernel(out):\n  out[0] = f(2)\n",
    "lambdas-on-a-line": "é, a, b = 'lambda: 0', lambda: 1, lambda: 7  # lambda\ndef kernel(out):\n  out[0] = b()\n",
    "lambda-in-a-lambda": "f = (lambda n: lambda: n + 1)(6)\ndef kernel(out):\n  out[0] = f()\n",
    "lambda-over-lines": "d = {'f': lambda a,\n b: a *  # why\n b, 'g': 0}\nf = d['f']\ndef kernel(out):\n"
    "  out[0] = f(1, 7)\n",
    "lambdas-with-defaults": "a, b = lambda v=1: v, lambda v=7: v\ndef kernel(out):\n  out[0] = b()\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_function_is_found_however_it_is_laid_out(load, layout):
    assert result(load(LAYOUTS[layout]).kernel) == 7


@pytest.mark.parametrize(
    "above", ["# kernel : void (double*)\n\n\n@same\n", "@same\n# kernel : void (double*)\n"], ids=["above", "among"]
)
def test_a_signature_comment_is_found_around_decorators(load, above):
    with pytest.raises(TypeError, match="declared as float64"):
        result(load("same = lambda f: f\n" + above + SEVEN).kernel)


@pytest.mark.parametrize("folder", ["größe 100% {x}", 'say "hi"\\', os.fsdecode(b"\xff")])
def test_errors_name_an_unusual_path(load, folder):
    module = load("\n\ndef kernel(out):\n    out[3] = 7\ndef broken(out):\n    é = nowhere\n", folder)
    with pytest.raises(IndexError) as fault:
        result(module.kernel)
    with pytest.raises(cp.CompileError) as error:
        result(module.broken)
    assert (fault.value.filename, fault.value.lineno) == (module.__file__, 4)
    assert (error.value.filename, error.value.lineno, error.value.offset) == (module.__file__, 6, 9)


@pytest.mark.parametrize(
    "old, new",
    [
        ("= 7", "= 8"),
        ("= 7", "= 7.0"),
        ("+", "-"),
        ("ZERO\n", "ONE\n"),
        ("ZERO\n", "ZERO\n    out[0] = 9\n"),
        ("def kernel(out)", "def kernel(out"),
        ("def kernel", "def renamed"),
    ],
)
def test_an_edited_function_is_refused(load, old, new):
    module = load("ZERO, ONE = 0, 1\ndef kernel(out):\n    v = 7\n    out[0] = v + ZERO\n")
    edit(module, old, new)
    with pytest.raises(cp.CompileError, match="changed since it was imported"):
        result(module.kernel)


def test_an_edited_lambda_is_refused(load):
    module = load("f = lambda: 7\ndef kernel(out):\n    out[0] = f()\n")
    edit(module, "7", "8")
    with pytest.raises(cp.CompileError, match="changed since it was imported"):
        result(module.kernel)


@pytest.mark.parametrize("has_pyc", [False, True])
@pytest.mark.parametrize(
    "new", [SEVEN.replace("7", "8") + "\n\n" + SEVEN, SEVEN + "# A note.\n"], ids=["above", "below"]
)
def test_a_function_is_found_after_an_edit_elsewhere(load, monkeypatch, new, has_pyc):
    monkeypatch.setattr(sys, "dont_write_bytecode", not has_pyc)
    module = load(SEVEN)
    edit(module, SEVEN, new)
    assert result(module.kernel) == 7


def test_a_decorated_kernel_and_its_helpers_survive_an_edit(load):
    module = load("import cudapy as cp\ndef f():\n    return 7\n@cp.kernel\ndef kernel(out):\n    out[0] = f() + 0\n")
    edit(module, "7", "8")
    edit(module, "+ 0", "+ 10")
    out = [0]
    module.kernel(1)(out)
    assert out == [7]


NARROWED = "def kernel(out):\n    v: cp.uint8 = 300\n    out[0] = v\n"


def test_a_program_keeps_its_annotations_through_an_edit(script):
    body = """
        text = open(__file__).read()
        open(__file__, "w").write(text.replace("cp.uint8", "cp.int16"))
        out = [0]
        cp.compile(kernel)(1)(out)
        print(out)
    """
    assert script(NARROWED, body).run() == ("[44]\n", "")


def test_an_annotation_from_an_edited_module_is_refused(load, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    intact, edited = (load("import cudapy as cp\n" + NARROWED) for _ in range(2))
    assert result(intact.kernel) == 44
    edit(edited, "uint8", "int16")
    with pytest.raises(cp.CompileError, match="changed since it was imported"):
        result(edited.kernel)


# Each has a text that defines `f`, and an edit that leaves its bytecode as it was.
TYPE_EDITS = {
    "comment-removed": ("# f : uint8 (int v)\ndef f(v):\n    return v\n", "# f : uint8 (int v)\n", ""),
    "local-removed": ("def f(v):\n    w: cp.uint8 = v  # why\n    return w\n", ": cp.uint8", ""),
    "parameter-removed": ("def f(v: cp.uint8):\n    return v\n", ": cp.uint8", ""),
    "result-removed": ("def f(v: int) -> cp.uint8:\n    return v\n", " -> cp.uint8", ""),
    "parameter-added": ("def f(v) -> cp.uint8:\n    return v\n", "(v)", "(v: cp.int8)"),
    "text-changed": ("def f(v: int) -> 'cp.uint8':\n    return v\n", "uint8", "int16"),
}
CALLER = "def kernel(out):\n    out[0] = helpers.f(out[0] + 300)\n"


@pytest.mark.parametrize("has_pyc", [False, True])
@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"], ids=["plain", "future"])
@pytest.mark.parametrize("case", TYPE_EDITS)
def test_edited_types_are_the_old_ones_or_refused(load, monkeypatch, case, future, has_pyc):
    monkeypatch.setattr(sys, "dont_write_bytecode", not has_pyc)
    text, old, new = TYPE_EDITS[case]
    early, late = load(CALLER), load(CALLER)
    early.helpers, late.helpers = (load(future + "import cudapy as cp\n" + text) for _ in range(2))
    decorated = cp.kernel(early.kernel)
    for module in early.helpers, late.helpers:
        edit(module, old, new)
    decorated(1)(out := np.zeros(1, np.int32))
    assert out[0] == 44
    with pytest.raises(cp.CompileError, match="changed since it was imported"):
        result(late.kernel)


def test_a_function_survives_an_edit_if_its_file_was_read_before(load, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    module = load("import cudapy as cp\n" + NARROWED + "".join(SEVEN.replace("kernel", name) for name in "ab"))
    assert result(module.a) == 7
    edit(module, "cp.uint8", "cp.int16  # wider")
    assert (result(module.b), result(module.kernel)) == (7, 44)


def test_importing_cudapy_leaves_the_import_system_alone():
    assert not [entry for entry in sys.meta_path if entry.__module__.startswith("cudapy")]


def test_a_function_whose_asserts_pytest_rewrote_is_found():
    def kernel(out):
        assert -1 < out[0] < 2 * 3, "in range"
        out[0] = 7

    assert "@pytest_ar" in kernel.__code__.co_names
    assert result(kernel) == 7


def test_a_notebook_cell_that_is_run_again_gives_the_new_function(monkeypatch):
    for value in (7, 8):
        cell, name = f"def kernel(out):\n    out[0] = math.floor({value}.5)\n", "<cell-1>"
        monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
        namespace = {"math": __import__("math")}
        exec(compile(cell, name, "exec"), namespace)
        assert result(namespace["kernel"]) == value


def test_cells_of_a_real_ipython_shell(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "import math, cudapy as cp\n@cp.kernel\ndef kernel(out):\n    out[0] = math.floor(f())\nout = [0]",
        "f = lambda: 7.5\nkernel(1)(out)\nprint('result', out)",
        "%%time\ndef f():\n    return 8\nkernel(1)(out)\nprint('result', out)",
    ]
    program = f"import IPython\nfor cell in {cells!r}: IPython.InteractiveShell.instance().run_cell(cell, True)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "IPYTHONDIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert [line for line in output.splitlines() if line.startswith("result")] == ["result [7]", "result [8]"]


def test_a_zipped_module_is_found(tmp_path):
    with zipfile.ZipFile(tmp_path / "package.zip", "w") as archive:
        archive.writestr("zipped.py", SEVEN.replace("\n", "\r\n"))
    loader = zipimport.zipimporter(str(tmp_path / "package.zip"))
    namespace = {"__name__": "zipped", "__loader__": loader}
    exec(loader.get_code("zipped"), namespace)
    assert result(namespace["kernel"]) == 7


@pytest.mark.parametrize("flags", [["-c"], ["-W", "default", "-Bc"]])
def test_a_program_on_the_command_line_is_found(flags):
    program = f"import cudapy as cp\n{SEVEN}out = [0]\ncp.compile(kernel)(1)(out)\nprint(out)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, *flags, program, "-c"], env=environment, text=True) == "[7]\n"


def test_without_source_the_error_says_what_to_do():
    namespace = dict(globals())
    exec(SEVEN, namespace)
    with pytest.raises(cp.CompileError, match="(?s)source of `kernel` is not available.*as a string"):
        result(namespace["kernel"])
