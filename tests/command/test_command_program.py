"""The command's .cu in a C++ program."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(translate_command, tmp_path_factory):
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin")
    if nvcc is None:
        pytest.skip("needs nvcc")
    folder = tmp_path_factory.mktemp("program")
    subprocess.run([translate_command, HERE / "kernels.py", "-o", "kernels.cu"], cwd=folder, check=True)
    build = [nvcc, "kernels.cu", HERE / "caller.cpp", "-o", "caller"]
    done = subprocess.run(build, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "caller"


def results(done):
    return [line.removeprefix("> ") for line in done.stdout.splitlines() if line.startswith("> ")]


def test_without_a_device_a_launch_returns_a_cuda_error(program):
    no_device = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([program], capture_output=True, text=True, check=True, env=no_device)
    statuses = [int(line.partition(":")[0].split()[1]) for line in results(done)[1:]]
    assert len(statuses) == 6 and min(statuses) > 0


@pytest.mark.gpu
def test_launches_give_the_right_answers_also_after_a_fault(program):
    done = subprocess.run([program], capture_output=True, text=True, check=True)
    assert results(done) == [
        "nothing 0: 0 0 0",
        "fault -1:",
        "lengths 0: 13 15 20",
        "transpose 0: 0 3 1 4 2 5",
        "row_sums 0: 3 0 7",
        "reverse 0: 1 0 127 126",
        "new 0: 42 42",
    ]
    assert "IndexError" in done.stderr and "kernels.py" in done.stderr
