"""Functions typed at the interactive interpreter's prompt, on a real terminal."""

import os
import re
import subprocess
import sys

import pytest

import cudapy as cp

pytest.importorskip("readline")

BODY = "def kernel(out):\n    out[0] = 300\n\n"
WRAPPING = "def kernel(out):\n    v: cp.uint8 = 300\n    out[0] = v\n\n"
WIDE = WRAPPING.replace("uint8", "int64")
SHOW = """import cudapy as cp
def show(function):
    out = [0]
    try:
        cp.compile(function)(1)(out)
    except cp.CompileError as error:
        out = "unsure" if "more than once" in str(error) else error
    print("got", out)

"""
KEEPS_INPUTS = sys.version_info >= (3, 13)

SESSIONS = {
    "redefined": (
        f"{BODY}old = kernel\n{BODY.replace('300', 'twice(4)')}twice = lambda x: 2 * x\nshow(kernel)\nshow(old)\n",
        ["[8]", "[300]"],
    ),
    "signature-comment": (f"# kernel : void (\n# double*)\n\n# note\n{BODY}show(kernel)\n", ["[300.0]"]),
    "decorated": (
        f"@cp.kernel\n{WRAPPING}old = kernel\n@cp.kernel\n{WIDE}show(old)\nshow(kernel)\n"
        f"@cp.kernel\n# kernel : void (double*)\n{WIDE}show(kernel)\n",
        ["[44]", "[300]", "[300.0]"],
    ),
    "typed-twice": (f"{WRAPPING}# again\n{WRAPPING}show(kernel)\n", ["[44]"]),
    "other-annotations": (f"{WRAPPING}old = kernel\n{WIDE}show(old)\n", ["[44]" if KEEPS_INPUTS else "unsure"]),
    "other-comment": (
        f"# kernel : void (double*)\n{BODY}old = kernel\n{BODY}show(old)\n",
        ["[300.0]" if KEEPS_INPUTS else "unsure"],
    ),
}


@pytest.mark.parametrize("session", SESSIONS)
def test_a_function_is_compiled_from_its_own_text_or_refused(session, tmp_path):
    typed, expected = SESSIONS[session]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "HOME": str(tmp_path), "TERM": "dumb"}
    environment["CUDAPY_CACHE_DIR"] = cp.cache_info().folder
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{SHOW}{typed}exit()\n".encode())
    with open(keyboard, "rb", 0) as screen, open(terminal, "rb", 0):
        subprocess.run([sys.executable, "-q"], stdin=terminal, stdout=terminal, env=environment, timeout=120)
        os.write(terminal, b"the end")
        shown = b""
        while not shown.endswith(b"the end"):
            shown += screen.read(4096)
    assert re.findall(r"got (.*?)\r?\n", shown.decode()) == expected
