"""Every fenced block of the manual that test_manual.py does not run. docs/building.md says what is checked."""

import os
import re
import shutil
import subprocess

import pytest

from code_blocks import python_blocks
from fences import PAGES, ROOT, Block, blocks_of
from shell_blocks import Shell

QUOTE = re.compile(r"(?:#|//) In (\S+)\n")
BLOCKS = [block for page in PAGES for block in blocks_of(page) if block.kind != "python" or QUOTE.match(block.code)]
COMMAND_PAGE = ROOT / "docs" / "command.md"


def words(text):
    return " ".join(text.split())


def command_that_ci_runs():
    """Asks .ci/run's own line for it."""
    found = re.search(r'^(command=.*)\nbash -ec "\$command"$', (ROOT / ".ci" / "run").read_text(), re.MULTILINE)
    assert found, ".ci/run no longer runs a command of the README"
    return subprocess.check_output(["bash", "-ec", f'{found[1]}; echo "$command"'], cwd=ROOT, text=True)


def write_the_readers_files(folder, caller):
    """The files that the pages' commands take as given. `caller` is a `cpp` block."""
    shutil.copy(ROOT / "examples" / "saxpy.py", folder / "program.py")
    (folder / "saxpy.py").write_text(python_blocks(COMMAND_PAGE)[0].code)
    around = "#include <stdint.h>\nint64_t n;\nfloat *x, *y;\n", "int main() { return status; }\n"
    (folder / "main.cpp").write_text(caller.code.join(around))


def check_commands(block, shell):
    write_the_readers_files(shell.folder, next(each for each in blocks_of(COMMAND_PAGE) if each.kind == "cpp"))
    shell.run_block(block.code)


def check_caller(block, shell):
    """Builds it beside the declaration that the command writes, since a linker would not compare the two."""
    write_the_readers_files(shell.folder, block)
    declaration = re.search(r'^extern "C" int launch_saxpy\(.*?\)', shell.run("cudapy-translate saxpy.py"), re.M | re.S)
    with open(shell.folder / "main.cpp", "a") as file:
        file.write(f"{declaration[0]} {{ return 0; }}\n")
    shell.run(f"{os.environ.get('CXX') or 'c++'} main.cpp -o main && ./main")


def check(block, shell):
    assert block.output is None or block.kind == "python", f"nothing checks the output after {block}"
    if quote := QUOTE.match(block.code):
        assert words(block.code[quote.end() :]) in words((ROOT / quote[1]).read_text()), f"{quote[1]} differs"
    elif block.kind == "sh" and ".venv/bin/pytest" in block.code:
        assert block.code == command_that_ci_runs(), "CI runs another command"
    elif block.kind == "sh":
        check_commands(block, shell)
    elif block.kind == "cpp" and "launch_saxpy" in block.code:
        check_caller(block, shell)
    elif block.kind == "" and block.code.startswith("cudapy-translate "):
        assert words(block.code) in words(shell.run("cudapy-translate --help")), "the usage differs"
    else:
        raise AssertionError(f"nothing checks the `{block.kind}` block at {block}")


@pytest.fixture
def shell(tmp_path, translate_command):
    return Shell(tmp_path, translate_command)


@pytest.mark.parametrize("block", BLOCKS, ids=str)
@pytest.mark.plain_children("ncu cannot attach to a program that the sanitizer has")
def test_a_block_is_right(block, shell):
    check(block, shell)


@pytest.mark.parametrize(
    "kind, code, complaint",
    [
        ("toml", "a = 1", "nothing checks"),
        ("output", "3", "nothing checks"),
        ("cpp", "int x;", "nothing checks"),
        ("cpp", "// In compiler/check/builtins/numpy.cpp\nadd(no such row);", "numpy.cpp differs"),
        ("cpp", 'extern "C" int launch_saxpy(int n);\nint status = launch_saxpy(1);', "conflicting"),
        ("", "cudapy-translate --no-such-option", "usage differs"),
        ("sh", "true && cudapy-translat saxpy.py", "not found"),
        ("sh", "pip install -e '.[cu11]'", "names an extra"),
        ("sh", ".venv/bin/pytest -x", "another command"),
    ],
)
def test_a_block_that_is_wrong_or_of_an_unknown_kind_fails(kind, code, complaint, shell):
    with pytest.raises(AssertionError, match=complaint):
        check(Block(PAGES[0], 1, kind, code + "\n", None), shell)


def test_a_target_that_the_build_lacks_fails(shell):
    project = "cmake_minimum_required(VERSION 3.22)\nproject(small NONE)\nfile(GLOB files CONFIGURE_DEPENDS *.txt)\n"
    (shell.folder / "CMakeLists.txt").write_text(project)
    with pytest.raises(AssertionError, match="unknown target"):
        shell.run_block("cmake -S . -B build -G Ninja && cmake --build build -t absent")


@pytest.mark.parametrize("text", ["~~~sh\nls\n~~~\n", "- Run:\n  ```sh\n  ls\n  ```\n", "```sh\nls\n"])
def test_a_fence_that_would_be_missed_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(ValueError, match="has a fence"):
        blocks_of(tmp_path / "page.md")
