"""Each file in cases/ is a newcomer's mistake, followed by the message that it gets.

A `fail_` file must be refused, and a `warn_` file must compile with a warning. After a change to the messages, run
`python tests/errors/test_error_messages.py` to write them anew, and read the diff.
"""

import os
import runpy
import warnings
from pathlib import Path

import pytest

import cudapy as cp

FOLDER = Path(__file__).resolve().parent / "cases"
CASES = sorted(FOLDER.glob("*.py"))
MARK = "\n\n# Expected:\n"


def message_for(case):
    kernel = runpy.run_path(str(case))["kernel"]
    if case.name.startswith("fail_"):
        with pytest.raises(cp.CompileError) as caught:
            cp.compile(kernel)
        text = str(caught.value)
    else:
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always", cp.CompileWarning)
            cp.compile(kernel)
        (text,) = [f"line {each.lineno}: {each.message}" for each in given if each.category is cp.CompileWarning]
    return "".join(f"# {line}".rstrip() + "\n" for line in text.replace(f"{FOLDER}{os.sep}", "").splitlines())


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_message_for_a_mistake(case):
    assert message_for(case) == case.read_text().partition(MARK)[2]


if __name__ == "__main__":
    for path in CASES:
        path.write_text(path.read_text().partition(MARK)[0] + MARK + message_for(path))
