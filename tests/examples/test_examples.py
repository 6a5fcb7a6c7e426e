import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run_example(name, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(r"is correct\ncudapy on \S+: [\d.]+ ms, NumPy: [\d.]+ ms", capsys.readouterr().out)


@pytest.mark.parametrize("name", ["saxpy", "matmul"])
def test_an_example_checks_its_result_and_prints_its_time(name, capsys):
    run_example(name, capsys)


def test_mandelbrot_writes_a_picture(capsys, tmp_path, monkeypatch):
    io = pytest.importorskip("skimage.io")
    monkeypatch.chdir(tmp_path)
    run_example("mandelbrot", capsys)
    picture = io.imread("mandelbrot.png")
    assert picture.shape == (900, 1200, 3)
    assert not picture[450, 860].any() and picture[0, 0].any()  # The origin is in the set, and the corner is not.
