import re
import runpy
import sys
import tomllib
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


def test_the_extra_installs_what_each_example_imports_and_the_index_lists_it():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    packages = {"cv2": "opencv-python-headless", "dask": "dask[array]", "PIL": "pillow"}
    packages |= {"skimage": "scikit-image", "sklearn": "scikit-learn"}
    index, needed = (ROOT / "examples" / "README.md").read_text(), set()
    for example in ROOT.glob("examples/*.py"):
        modules = set(re.findall(r"^(?:import|from) (\w+)", example.read_text(), re.MULTILINE))
        needs = {packages.get(name, name) for name in modules - sys.stdlib_module_names - {"cudapy", "numpy"}}
        listed = re.search(rf"^\| \[{example.name}\].*\|(.*)\|$", index, re.MULTILINE)[1]
        assert set(listed.strip(" `").split()) == needs, example.name
        needed |= needs
    assert needed == set(extras["examples"]) and needed - set(extras["test"]) == {"torch"}
