"""Each barrier of the benchmarks' cooperative kernels is missed when it is left out."""

import inspect
import itertools
import re
from pathlib import Path

import pytest

import cudapy as cp

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"
BARRIER = re.compile(r"cuda\.syncthreads\(\)")
NAMES = ["tiled_matmul", "block_sums", "block_prefix_sums", "tiled_transpose", "shared_histogram", "block_for_each_row"]


def with_optional_barriers(function, folder):
    """A kernel that takes first the number of the barrier to leave out, so that one build serves for all of them."""
    source = inspect.getsource(function)
    numbers = itertools.count()
    source = BARRIER.sub(lambda found: f"if left_out != {next(numbers)}: {found[0]}", source[source.index("def ") :])
    path = folder / f"{function.__name__}.py"
    path.write_text(source.replace("(", "(left_out, ", 1))
    scope = dict(function.__globals__)
    exec(compile(path.read_text(), path, "exec"), scope)
    return cp.compile(scope[function.__name__]), next(numbers)


def small_launch(name):
    """The function, its launcher, and its arguments."""
    from kernels.cases import COOPERATIVE
    from kernels.varied import PROGRAMS

    if name in COOPERATIVE:
        case = COOPERATIVE[name].shrunk()
        return case.function, case.launcher, case.host_arguments()
    program = PROGRAMS[name]
    threads, arguments = program.launch_at(512 if program.size > 2**20 else 32)
    return program.function, lambda kernel: kernel(threads, block=program.block), arguments


@pytest.mark.parametrize("name", NAMES)
def test_each_barrier_is_needed(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    function, launcher, arguments = small_launch(name)
    kernel, barriers = with_optional_barriers(function, tmp_path)
    assert barriers > 0
    with cp.debugging():
        launcher(kernel)(-1, *arguments)
        for left_out in range(barriers):
            if (name, left_out) == ("shared_histogram", 1):
                # It parts explicit atomics from a load, which is also how one thread waits for another.
                launcher(kernel)(left_out, *arguments)
                continue
            with pytest.raises(cp.RaceError, match="syncthreads"):
                launcher(kernel)(left_out, *arguments)


def test_a_barrier_that_is_not_in_the_text_is_missed_too(monkeypatch):
    """The compiler leaves unwatched what the text's barriers keep apart, which it cannot do for optional ones."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    function, launcher, arguments = small_launch("tiled_matmul")
    source = "from numpy import float32\nfrom cudapy import cuda\nTILE = 16\n" + inspect.getsource(function)
    for barrier in BARRIER.finditer(source):
        kernel = cp.compile(source[: barrier.start()] + "pass" + source[barrier.end() :])
        with cp.debugging(), pytest.raises(cp.RaceError, match="tile_"):
            launcher(kernel)(*arguments)
