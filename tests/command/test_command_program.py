"""Two of the command's files in one C++ program."""

import os
import subprocess
from pathlib import Path

import pytest

import cudapy as cp

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(translate_command, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    for name, options in {"kernels": [], "more_kernels": ["--plain"]}.items():
        line = [translate_command, HERE / f"{name}.py", "-o", f"{name}.cu", "--header", f"{name}.h", *options]
        subprocess.run(line, cwd=folder, check=True)
    # With the headers, so that a definition that differs from its declaration is an error.
    headers = ["-I.", "-include", "kernels.h", "-include", "more_kernels.h"]
    build(folder, *headers, "kernels.cu", "more_kernels.cu", HERE / "caller.cpp", "-o", "caller")
    return folder / "caller"


def results(done):
    return [line.removeprefix("> ") for line in done.stdout.splitlines() if line.startswith("> ")]


def test_without_a_device_a_launch_returns_a_cuda_error(program):
    no_device = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([program], capture_output=True, text=True, check=True, env=no_device)
    statuses = [int(line.partition(":")[0].split()[1]) for line in results(done)]
    assert len(statuses) > 20 and min(statuses) > 0


@pytest.mark.gpu
def test_launches_give_the_right_answers_also_after_a_fault(program):
    done = subprocess.run([program], capture_output=True, text=True, check=True)
    drawn = " ".join(str(cp.random.generator(7, i).integers(0, 1000)) for i in range(2))
    assert results(done) == [
        "nothing 0: 0 0 0",
        "fault -1:",
        "lengths 0: 13 15 20",
        "transpose 0: 0 3 1 4 2 5",
        "row_sums 0: 3 0 7",
        "reverse 0: 1 0 127 126",
        "new 0: 42 42",
        "negative 9:",
        "volumes 0: 21 9",
        "talk 0:",
        "talk_again -1:",
        "factorials 0: 6 24",
        "add_rows 0: 6 0 9",
        "rotate 0: 2 3 1",
        f"draw 0: {drawn}",
        "linux 0: 11",
        "unchecked 0: 0 15360",
        "other_stream 0:",
        "own_stream -1:",
        "reported_once 0:",
        "graph_elsewhere -1:",
        "after_graph 0: 13 15 20",
    ]
    assert done.stdout.count("0 5.0 (1+2j)\n") == 2
    assert "kernels.py:17: in lengths: IndexError: index 3 is out of bounds" in done.stderr
    assert "in thread (3, 0, 0)" in done.stderr
