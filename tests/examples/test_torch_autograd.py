import runpy
from pathlib import Path

import pytest


def test_the_gradient_agrees_with_that_of_pytorchs_own_operations(capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "torch_autograd.py"), run_name="__main__")
    assert "are correct" in capsys.readouterr().out
