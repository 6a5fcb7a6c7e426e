"""As a program, runs the Python blocks of PAGE that have what they need.

The conventions are under "The manual's code" in docs/internals/building.md.
"""

import ast
import contextlib
import functools
import importlib.util
import io
import re
import sys
import traceback
from pathlib import Path

import cudapy as cp
from fences import blocks_of

COMMENTED_LINE = re.compile(r"^(\w.*?) +# (.*)$", re.MULTILINE)


def python_blocks(page):
    return [block for block in blocks_of(page) if block.kind == "python"]


def missing(block):
    needs = re.match(r"# Needs: (.*)", block.code)
    return [need for need in needs[1].split(", ") if not is_present(need)] if needs else []


@functools.cache
def has_nvrtc():
    try:
        return bool(cp.compile("def clear(out):\n    out[idx] = 0\n").inspect([0.0], threads=1).ptx)
    except cp.CudaError:
        return False


def is_present(need):
    if need == "NVRTC":
        return has_nvrtc()
    return cp.current_device().startswith("gpu") if need == "GPU" else importlib.util.find_spec(need) is not None


def as_assertion(line):
    """Makes `expression  # literal` a comparison, and leaves any other line alone."""
    expression, comment = line.groups()
    try:
        ast.parse(expression, mode="eval")
        ast.literal_eval(comment)
    except (SyntaxError, ValueError):
        return line[0]
    return f"assert (_value := ({expression})) == {comment}, _value"


def run(block, names):
    # Kernels are compiled from their file, so each block has one. Messages that a page shows call it example.py.
    path = Path(f"line_{block.line}", "example.py").resolve()
    path.parent.mkdir()
    path.write_text(COMMENTED_LINE.sub(as_assertion, block.code))
    written = io.StringIO()
    with contextlib.redirect_stdout(written), contextlib.redirect_stderr(written):
        try:
            exec(compile(path.read_text(), str(path), "exec"), names)
            cp.synchronize()
        except cp.CudaPyError as error:
            if f"{type(error).__name__}: " not in (block.output or ""):
                raise
            traceback.print_exc()
    output = re.sub(rf"{re.escape(str(Path.cwd()))}/line_\d+/", "", written.getvalue())
    rest = iter(output.splitlines())
    for shown in (block.output or "").splitlines():
        pattern = re.compile(".*".join(map(re.escape, shown.split("..."))))
        assert any(map(pattern.fullmatch, rest)), (
            f"the block at line {block.line} did not write {shown!r}, but:\n{output}"
        )


if __name__ == "__main__":
    names = {"__name__": "__main__"}
    for block in python_blocks(Path(sys.argv[1])):
        if not missing(block):
            run(block, names)
