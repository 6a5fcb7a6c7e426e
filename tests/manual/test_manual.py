import os
import subprocess
import sys
from pathlib import Path

import pytest

import code_blocks
import cudapy as cp

ROOT = Path(__file__).resolve().parents[2]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


def run_page(page, folder):
    # With a cache of its own, since a page clears it.
    settings = {**os.environ, "CUDAPY_DEVICE": cp.current_device(), "CUDAPY_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, code_blocks.__file__, page]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_does_what_the_page_says(page, tmp_path):
    blocks = code_blocks.blocks_of(page)
    assert len(blocks) == page.read_text().count("```python")
    result = run_page(page, tmp_path)
    assert result.returncode == 0, result.stderr
    skipped = [f"line {block.line} needs {' and '.join(block.missing())}" for block in blocks if block.missing()]
    if skipped:
        pytest.skip(f"{page.name}: {len(blocks) - len(skipped)} blocks passed, but {'; '.join(skipped)}")


@pytest.mark.parametrize(
    "code, output, complaint",
    [
        ("1 + 1  # 3", "", "AssertionError: 2"),
        ("print('a')\nprint('b')", "b\na\n", "did not write 'a'"),
        ("import cudapy\nprint('a')\ncudapy.compile('def')", "a\n", "CompileError"),
    ],
    ids=["value", "output", "error"],
)
def test_a_page_that_is_wrong_fails(code, output, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\n{code}\n```\n\n```output\n{output}```\n")
    result = run_page(page, tmp_path)
    assert result.returncode == 1 and complaint in result.stderr
