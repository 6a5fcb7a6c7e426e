"""Each file in cases/ is a newcomer's mistake, followed by the message that it gets, which ends with its kind.

A `fail_` file must be refused, and a `warn_` file must compile with a warning. A file whose first line is
`# cudapy-translate ARGUMENTS` is given to the command. Any other is run, and then its `run` is called if it has one,
and otherwise its `kernel` is compiled.

After a change to the messages, run `python tests/errors/test_error_messages.py` to write them anew, and read the diff.
"""

import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

import cudapy as cp

FOLDER = Path(__file__).resolve().parent / "cases"
CASES = sorted(FOLDER.glob("*.py"))
COMMAND = "# cudapy-translate"
MARK = "\n\n# Expected:\n"


def from_command(case, command):
    arguments = case.read_text().partition("\n")[0].partition(COMMAND)[2].split()
    done = subprocess.run([command, case.name, *arguments], cwd=FOLDER, capture_output=True, text=True, timeout=120)
    assert done.returncode == (1 if case.name.startswith("fail_") else 0), done.stderr
    return done.stderr


def from_python(case):
    names = runpy.run_path(str(case))
    with pytest.raises(cp.CompileError) as caught:
        names["run"]() if "run" in names else cp.compile(names["kernel"])
    return str(caught.value).replace(f"{FOLDER}{os.sep}", "")


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_message_for_a_mistake(case, monkeypatch, request):
    monkeypatch.setenv("CUDAPY_SHOW_KINDS", "1")
    source, _, expected = case.read_text().partition(MARK)
    if source.startswith(COMMAND) or case.name.startswith("warn_"):
        text = from_command(case, request.getfixturevalue("translate_command"))
    else:
        text = from_python(case)
    message = "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())
    assert message
    if os.environ.get("CUDAPY_REWRITE_GOLDENS"):
        case.write_text(source + MARK + message)
    else:
        assert message == expected


def test_every_kind_of_diagnostic_has_a_case():
    header = (FOLDER.parents[2] / "compiler" / "support" / "diagnostic.h").read_text()
    (listing,) = re.findall(r"^CUDAPY_PROBLEMS\((.*?)\);", re.sub("//.*", "", header), re.M | re.S)
    messages = "".join(case.read_text().partition(MARK)[2] for case in CASES)
    assert set(re.findall(r"(?:error|warning): .* \[(\w+)\]$", messages, re.M)) == set(re.findall(r"\w+", listing))


def test_a_user_sees_no_kind():
    assert from_python(FOLDER / "fail_sorted.py").splitlines()[0].endswith("`sorted` is unsupported in a kernel")


def test_a_warning_reaches_python_with_its_line_and_its_fix():
    kernel = runpy.run_path(str(FOLDER / "warn_float_of_true_division.py"))["kernel"]
    with pytest.warns(cp.CompileWarning, match="already gives a float, with its fraction; write") as given:
        cp.compile(kernel)
    assert [each.lineno for each in given] == [3]


if __name__ == "__main__":
    os.environ["CUDAPY_REWRITE_GOLDENS"] = "1"
    raise SystemExit(pytest.main([__file__, "-q"]))
