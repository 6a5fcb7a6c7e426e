"""Finds the fenced blocks of the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

FENCED = re.compile(r"^```([^`\n]*)\n(.*?)^```\n(?:\n```output\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
ANY_FENCE = re.compile(r"^[ \t>]*(```|~~~)", re.MULTILINE)


class Block(NamedTuple):
    page: Path
    line: int
    kind: str
    code: str
    output: str | None

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks_of(page):
    """An `output` block belongs to the block before it."""
    text = page.read_text()
    if ANY_FENCE.search(FENCED.sub("", text)):
        raise ValueError(f"{page} has a fence that is indented, left open or not made of three backticks")
    return [Block(page, text.count("\n", 0, found.start()) + 1, *found.groups()) for found in FENCED.finditer(text)]
