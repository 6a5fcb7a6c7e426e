import re
import runpy
from pathlib import Path

import numpy as np
import pytest

plt = pytest.importorskip("matplotlib.pyplot")

EXAMPLE = str(Path(__file__).resolve().parents[2] / "examples" / "molecular_dynamics.py")


def test_it_conserves_energy_and_writes_a_picture(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert float(re.search(r"energy is conserved to ([\d.]+)%", capsys.readouterr().out)[1]) < 0.5
    assert plt.imread("molecular_dynamics.png").std() > 0.1


def test_the_cell_lists_find_every_pair():
    example = runpy.run_path(EXAMPLE)
    box, n = example["BOX"], 300
    pos = np.random.default_rng(0).uniform(0, box, (n, 3))
    first, following = np.full((example["CELLS"],) * 3, -1, np.int32), np.zeros(n, np.int32)
    force = np.zeros((n, 3))
    example["fill_cells"](n)(pos, first, following)
    example["interact"](n)(pos, first, following, force, np.zeros(n))
    d = (pos[:, None] - pos + box / 2) % box - box / 2
    r = np.linalg.norm(d, axis=2, keepdims=True)
    r[(r == 0) | (r >= example["CUTOFF"])] = np.inf
    np.testing.assert_allclose(force, (d * (48 / r**14 - 24 / r**8)).sum(axis=1), rtol=1e-9, atol=1e-9)
