"""Each file in cases/PASS/ is a kernel, followed by what `cudapy-translate --emit ir:PASS` prints for it.

The pass must change a `fires_` kernel, and must leave a `declines_` one alone. A line `# launch: NAME=N ...` changes
the example launch. After a change to the compiler, run `python tests/golden_ir/test_golden_ir.py` to write the files
anew, and read the diff.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent / "cases"
CASES = sorted(FOLDER.glob("*/*.txt"))
MARK = "\n# Expected:\n"


def translate(command, source, form):
    launch = [f"--launch={item}" for line in re.findall(r"^# launch: (.*)", source, re.M) for item in line.split()]
    line = [command, "-", "--emit", form, *launch]
    return subprocess.run(line, input="from cudapy import cuda\n" + source, capture_output=True, text=True, timeout=60)


def ir_for(command, case):
    done = translate(command, case.read_text().partition(MARK)[0], f"ir:{case.parent.name}")
    assert done.returncode == 0, f"{case}: {done.stderr}"
    expected = {True: "fires_", False: "declines_"}[done.stdout.startswith("# after ")]
    assert case.name.startswith(expected), f"{case} is a `{expected}` case:\n{done.stdout}"
    return done.stdout


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_the_ir_after_a_pass(translate_command, case):
    assert ir_for(translate_command, case) == case.read_text().partition(MARK)[2]


def test_every_pass_has_a_case_that_fires_and_one_that_declines(translate_command):
    always_fire = {"build_tile", "add_edges", "map_threads"}
    source = (
        "# f : void (float* a)\n@cuda.jit(fastmath={})\ndef f(a):\n    for k in range(len(a)):\n        a[idx] += k\n"
    )
    listings = [
        translate(translate_command, head + source.format(fastmath), "passes").stdout
        for head, fastmath in [("", False), ("# launch: threads.x=9\n", True)]
    ]
    passes = {line.split()[0] for listing in listings for line in listing.splitlines()}
    assert passes == {case.parent.name for case in CASES}
    for name in passes:
        kinds = {case.name.partition("_")[0] for case in CASES if case.parent.name == name}
        assert kinds == ({"fires"} if name in always_fire else {"fires", "declines"}), name


@pytest.mark.parametrize(
    ("launch", "form", "message"),
    [
        ("", "ir:jelly", "no pass called `jelly` runs"),
        ("m=3", "passes", "--launch names `m`"),
        ("threads.x=0", "passes", "at least 1 thread"),
        ("threads.x", "passes", "a name and an integer"),
    ],
)
def test_a_wrong_pass_or_launch_is_refused(translate_command, launch, form, message):
    done = translate(translate_command, f"# launch: {launch}\n# f : void (float* a)\ndef f(a):\n    a[idx] = 1\n", form)
    assert done.returncode == 2
    assert message in done.stderr


if __name__ == "__main__":
    for path in CASES:
        path.write_text(path.read_text().partition(MARK)[0] + MARK + ir_for(shutil.which("cudapy-translate"), path))
