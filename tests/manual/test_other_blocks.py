"""The README's commands, the manual's quotes from the source, and what it shows of cudapy-translate."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import cudapy as cp
from code_blocks import python_blocks
from fences import PAGES, ROOT, blocks_of

QUOTE = re.compile(r"(?:#|//) In (\S+)\n")
QUOTES = [block for page in PAGES for block in blocks_of(page) if QUOTE.match(block.code)]
COMMAND_PAGE = ROOT / "docs" / "reference" / "command.md"


def words(text):
    return " ".join(text.split())


def code_of(page, kind):
    return [block.code for block in blocks_of(page) if block.kind == kind]


def test_ci_runs_the_readmes_test_command():
    found = re.search(r'^(command=.*)\nbash -ec "\$command"$', (ROOT / ".ci" / "run").read_text(), re.MULTILINE)
    assert found, ".ci/run no longer runs a command of the README"
    command = subprocess.check_output(["bash", "-ec", f'{found[1]}; echo "$command"'], cwd=ROOT, text=True)
    assert code_of(ROOT / "README.md", "sh")[1:] == [command]


def test_the_readmes_first_command_installs_as_ci_does_and_runs_an_example(tmp_path):
    install = r"python3 -m venv \.venv && \.venv/bin/pip install -e '\.\[(\S+)\]' && "
    first, test = code_of(ROOT / "README.md", "sh")
    extras, example = re.fullmatch(install + r"\.venv/bin/python (\S+)\n", first).groups()
    known = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(extras.split(",")) <= set(re.match(install, test)[1].split(",")) <= set(known)
    settings = os.environ | {"CUDAPY_DEVICE": cp.current_device()}
    subprocess.run([sys.executable, ROOT / example], cwd=tmp_path, env=settings, check=True, timeout=120)


@pytest.mark.parametrize("block", QUOTES, ids=str)
def test_a_quote_is_in_its_file(block):
    quote = QUOTE.match(block.code)
    assert words(block.code[quote.end() :]) in words((ROOT / quote[1]).read_text())


def test_the_usage_is_the_commands_own(translate_command):
    assert words(code_of(COMMAND_PAGE, "")[0]) in words(
        subprocess.check_output([translate_command, "--help"], text=True)
    )


def test_the_caller_fits_what_the_command_declares(translate_command):
    """Compiles the two together, since a linker would not compare them."""
    cuda = subprocess.check_output([translate_command, "-"], input=python_blocks(COMMAND_PAGE)[0].code, text=True)
    declaration = re.search(r'^extern "C" int launch_saxpy\(.*?\)', cuda, re.MULTILINE | re.DOTALL)[0]
    program = f"#include <stdint.h>\nint64_t n;\nfloat *x, *y;\n{declaration};\n{code_of(COMMAND_PAGE, 'cpp')[0]}"
    compiler = (os.environ.get("CXX") or "c++").split()
    subprocess.run([*compiler, "-fsyntax-only", "-xc++", "-"], input=program, text=True, check=True)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_lesson_on_cpp_builds_and_prints_what_python_does(translate_command, tmp_path):
    """Without a GPU it only compiles the caller against the header."""
    page = ROOT / "docs" / "guide" / "cpp.md"
    (tmp_path / "cooling.py").write_text(python_blocks(page)[0].code)
    (tmp_path / "main.cpp").write_text(code_of(page, "cpp")[0])
    translate, build_and_run = code_of(page, "sh")
    on_gpu = cp.current_device().startswith("gpu")
    script = translate + (build_and_run if on_gpu else "nvcc -c main.cpp")
    settings = os.environ | {"PATH": os.path.dirname(translate_command) + os.pathsep + os.environ["PATH"]}
    output = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=settings, text=True)
    assert output == (python_blocks(page)[0].output if on_gpu else "")


@pytest.mark.parametrize("text", ["~~~sh\nls\n~~~\n", "- Run:\n  ```sh\n  ls\n  ```\n", "```sh\nls\n"])
def test_a_fence_that_would_be_missed_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(ValueError, match="has a fence"):
        blocks_of(tmp_path / "page.md")
