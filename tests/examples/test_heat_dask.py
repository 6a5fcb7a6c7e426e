import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

distributed = pytest.importorskip("distributed")
pytest.importorskip("dask.array")
pytest.importorskip("matplotlib")
pytest.importorskip("scipy")

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "heat_dask.py"


@pytest.fixture(scope="module")
def example():
    """Under a name that the workers cannot import."""
    return runpy.run_path(str(EXAMPLE), run_name="heat_example_of_the_client")


@pytest.fixture(scope="module")
def client(example):
    with example["local_cluster"](2) as cluster, distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


def test_the_example_runs_on_a_cluster_at_an_address(client, tmp_path):
    np.savetxt(tmp_path / "plate.csv", np.random.default_rng(0).normal(size=(41, 50)), delimiter=",")
    command = [sys.executable, EXAMPLE, client.scheduler.address, "--file", "plate.csv", "--rounds", "2"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("8 steps are correct") and result.stdout.count(",") == 2
    assert "chunk 1 of" in result.stderr and (tmp_path / "heat.png").stat().st_size > 0


@pytest.mark.parametrize(
    "arguments, complaint",
    [("--file absent.csv", "not found"), ("--file small.csv", "at least 4 rows"), ("small.csv", "after --file")],
)
def test_a_missing_or_unsuitable_file_is_a_clear_error(example, arguments, complaint, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["heat_dask.py", *arguments.split()])
    Path("small.csv").write_text("1,2\n3,4\n")
    with pytest.raises(SystemExit, match="2"):
        example["main"]()
    assert complaint in capsys.readouterr().err


def test_the_result_is_right_though_a_worker_is_killed_midway(example, client):
    plate, gate = np.random.default_rng(1).random((40, 30)), distributed.Event()
    halfway = example["simulate"](plate, 2, 10).persist()
    distributed.wait(halfway, timeout=120)
    # The second half cannot start until the worker that holds part of the first is dead.
    held = halfway.map_blocks(lambda chunk: (gate.wait(120), chunk)[1], meta=plate[:0, :0])
    future = client.compute(held.map_overlap(example["advance"], depth=4, boundary="none", meta=plate[:0, :0]))
    victim = next(address for address, keys in client.has_what().items() if keys)
    os.kill(client.run(os.getpid, workers=[victim])[victim], signal.SIGKILL)
    deadline = time.monotonic() + 60
    while victim in client.has_what() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert victim not in client.has_what() and not future.done()
    gate.set()
    np.testing.assert_allclose(future.result(timeout=120), example["reference"](plate, 3), rtol=1e-10)
