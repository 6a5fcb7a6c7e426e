"""A MkDocs hook: the README, the changes and the examples become pages, and what is written for GitHub still works."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LANGUAGES = {".py": "python", ".cpp": "cpp", ".txt": "cmake"}
RELATIVE_LINK = re.compile(r"\]\(([\w./-]+)(?=[#)])")
CODE_IN_LINE = re.compile(r"`[^`\n]+`")


def place_on_site(path):
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    if path == ROOT / "README.md":
        return "index.md"
    return str(path.relative_to(ROOT)) + ("" if path.suffix == ".md" else ".md")


def outside_files():
    patterns = "README.md", "CHANGELOG.md", "LICENSE", "examples/*.*", "examples/cmake_project/*.*"
    found = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return {place_on_site(path): path for path in found if path.suffix in ("", ".md", *LANGUAGES)}


def as_page(path):
    if path.suffix == ".md":
        return path.read_text()
    links = ""
    if path.parent.name == "cmake_project":
        links = " ".join(f"[{other.name}]({other.name})" for other in sorted(path.parent.glob("*.*")))
    return f"# {path.name}\n\n{links}\n\n````{LANGUAGES.get(path.suffix, '')}\n{path.read_text()}````\n"


def on_files(files, config):
    for place, path in outside_files().items():
        files.append(File.generated(config, place, content=as_page(path)))


def on_page_markdown(markdown, page, **_):
    source = outside_files().get(page.file.src_uri, DOCS / page.file.src_uri)

    def moved(link):
        target = (source.parent / link[1]).resolve()
        if not target.is_file():  # Code that looks like a link, or a broken one, which MkDocs reports.
            return link[0]
        return "](" + os.path.relpath(place_on_site(target), Path(page.file.src_uri).parent)

    def unescaped(row):
        """GitHub needs a backslash before a bar in a table's code, and MkDocs would show it."""
        return CODE_IN_LINE.sub(lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescaped, RELATIVE_LINK.sub(moved, markdown), flags=re.MULTILINE)
