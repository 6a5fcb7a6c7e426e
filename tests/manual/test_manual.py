"""The manual's `python` blocks. test_other_blocks.py has the rest."""

import os
import re
import subprocess
import sys

import pytest

import code_blocks
import cudapy as cp
from code_blocks import missing, python_blocks
from fences import PAGES, ROOT


def run_page(page, folder):
    # With a cache of its own, since a page clears it.
    settings = {**os.environ, "CUDAPY_DEVICE": cp.current_device(), "CUDAPY_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, code_blocks.__file__, page]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_code_of_a_page_does_what_the_page_says(page, tmp_path):
    blocks = python_blocks(page)
    result = run_page(page, tmp_path)
    assert result.returncode == 0, result.stderr
    assert set(re.findall(r"!\[.*?\]\((\w+\.png)\)", page.read_text())) == {
        path.name for path in tmp_path.glob("*.png")
    }
    skipped = [f"line {block.line} needs {' and '.join(missing(block))}" for block in blocks if missing(block)]
    if skipped:
        pytest.skip(f"{page.name}: {len(blocks) - len(skipped)} blocks passed, but {'; '.join(skipped)}")


@pytest.mark.parametrize(
    "code, output, complaint",
    [
        ("1 + 1  # 3", "", "AssertionError: 2"),
        ("print('a')\nprint('b')", "b\na\n", "did not write 'a'"),
        ("print('a b c')", "a ... b\n", "did not write 'a ... b'"),
        ("import cudapy\nprint('a')\ncudapy.compile('def')", "a\n", "CompileError"),
    ],
    ids=["value", "output", "dots", "error"],
)
@pytest.mark.plain_children("the sanitizer loses the status of a program that never starts CUDA")
def test_a_page_that_is_wrong_fails(code, output, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\n{code}\n```\n\n```output\n{output}```\n")
    result = run_page(page, tmp_path)
    assert result.returncode == 1 and complaint in result.stderr
