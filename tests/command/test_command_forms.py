"""Which form a standalone file launches, and on what grid."""

import ctypes
import math
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp
import tuned_kernels
from optimize_mode import optimize

HERE = Path(__file__).parent


def call(function, threads, *arguments):
    """An array is its address and its shape."""
    given = [None, *map(ctypes.c_int64, (*threads, 1, 1)[:3])]
    for value in arguments:
        if isinstance(value, tuple):
            given += [ctypes.c_void_p(value[0]), *map(ctypes.c_int64, value[1])]
        else:
            given.append(ctypes.c_float(value) if isinstance(value, float) else ctypes.c_int64(value))
    return function(*given)


def apart(*shapes):
    return [((number + 1) << 40, shape) for number, shape in enumerate(shapes)]


@pytest.fixture(scope="module")
def source(translate_command):
    return subprocess.check_output([translate_command, HERE / "tuned_kernels.py"], text=True)


@pytest.fixture(scope="module")
def launches(source, build, tmp_path_factory):
    """Gives the schedule, the grid and the block of each launch that `enqueue_` makes. The kernels are left empty."""
    folder = tmp_path_factory.mktemp("forms")
    schedules = {
        name: text for text, name in re.findall(r"schedule `(.*)`\.\n(?:.*\n)*?.*__global__.* (\w+)\(", source)
    }
    kernel = re.compile(r'^(extern "C" __global__.* (\w+)\([^()]*\) {)\n(?:.*\n)*?}$', re.MULTILINE)
    names = "".join(f'if (kernel == (const void*){name}) return "{name}";\n' for _, name in kernel.findall(source))
    text = kernel.sub(r"\1}", source) + f'static const char* name_of(const void* kernel) {{\n{names}return "";\n}}\n'
    (folder / "k.cu").write_text(f'#include "{HERE / "recorder.cuh"}"\n{text}')
    build(folder, "-Xcompiler", "-fPIC,-Wno-unused-parameter", "-shared", "k.cu", "-o", "k.so")
    library = ctypes.CDLL(folder / "k.so")
    library.take_launches.restype = ctypes.c_char_p

    def run(name, threads, *arguments):
        assert call(getattr(library, f"enqueue_{name}"), threads, *arguments) == 0
        rows = [line.split() for line in library.take_launches().decode().splitlines()]
        form = lambda entry: "plain" if entry.endswith("_kernel") else schedules.get(entry, "tuned")
        return [(form(entry), tuple(map(int, sizes[:3])), tuple(map(int, sizes[3:]))) for entry, *sizes in rows]

    return run


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("name", "threads", "shapes"),
    [
        ("blur", (4096, 4096), [(4096, 4096)] * 2),
        ("blur", (4095, 4096), [(4096, 4095)] * 2),
        ("row_peaks", (2**14,), [(2**14, 4096), (2**14,)]),
        ("row_peaks", (2**23,), [(2**23, 64), (2**23,)]),
        ("matmul", (4096, 4096), [(4096, 4096)] * 3),
        ("matmul", (1000, 1000), [(1000, 1000)] * 3),
    ],
)
def test_a_large_launch_gets_the_schedule_that_python_gives_it(launches, name, threads, shapes):
    with optimize("auto"):
        arrays = [np.empty(shape, np.float32) for shape in shapes]
        report = cp.compile(getattr(tuned_kernels, name)).inspect(*arrays, threads=threads).report
    ((schedule, _, _),) = launches(name, threads, *apart(*shapes))
    assert f"schedule: {schedule}\n" in report


def test_a_tuned_form_is_launched_only_where_its_facts_hold(launches):
    n = 2**22
    x, y = apart((n,), (n,))
    ((schedule, grid, block),) = launches("saxpy", (n,), 2.0, x, y)
    tile = int(schedule.split()[5])
    assert tile > 1 and grid == (n // (block[0] * tile), 1, 1)
    plain = [("plain", (n // 256, 1, 1), (256, 1, 1))]
    assert launches("saxpy", (n,), 2.0, (x[0] + 4, (n,)), y) == plain
    assert launches("saxpy", (n,), 2.0, (y[0] + 16, (n,)), y) == plain
    assert launches("saxpy", (n,), 2.0, y, y) == plain
    assert launches("saxpy", (n,), 2.0, (x[0], (2**31,)), y) == plain
    assert launches("saxpy", (1000,), 2.0, x, y) == [("plain", (4, 1, 1), (256, 1, 1))]
    assert launches("saxpy", (n, 2), 2.0, x, y) == [("plain", (n // 32, 1, 1), (32, 8, 1))]
    assert launches("saxpy", (0,), 2.0, x, y) == []


def test_rows_of_three_are_not_taken_for_aligned(launches):
    forms = [launches("blur", (width, 2**20), *apart(*[(2**20, width)] * 2))[0][0] for width in (3, 301, 4, 300)]
    assert forms[0] == forms[1] != forms[2] == forms[3] and "plain" not in forms


def test_an_array_that_is_only_read_may_be_passed_twice(launches):
    a, c = apart((2048, 2048), (2048, 2048))
    assert launches("matmul", (2048, 2048), a, a, c)[0][0].startswith("tiles")
    assert launches("matmul", (2048, 2048), a, c, c)[0][0] == "plain"


def test_grids_follow_the_form(launches):
    tall = 8 * 65535 + 1
    assert [grid for _, grid, _ in launches("saxpy", (1, tall), 2.0, *apart((1,), (1,)))] == [(1, 65535, 1), (1, 1, 1)]
    ((_, grid, block),) = launches("histogram", (2**26,), *apart((2**26,), (64,)))
    assert grid[0] % 132 == 0 and grid[0] * block[0] < 2**20
    n = 2**24 + 5
    ((schedule, grid, block),) = launches("strided", (2**18,), n, *apart((n,), (n,)))
    assert grid[0] == math.ceil(n / (block[0] * int(schedule.split()[5])))


@pytest.fixture(scope="module")
def on_gpu(source, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("on_gpu")
    (folder / "k.cu").write_text(source)
    build(folder, "-arch=native", "-Xcompiler", "-fPIC", "-shared", "k.cu", "-o", "k.so")
    return ctypes.CDLL(folder / "k.so")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "threads", "specs"),
    [
        *[("saxpy", (n,), [0.3, (n,), (n,)]) for n in (1000, 2**20 + 1)],
        *[("blur", (w, h), [(h, w)] * 2) for h, w in ((9, 9), (600, 1001), (600, 1000), (600000, 3))],
        *[
            ("row_peaks", (h,), [(h, w), (h,)])
            for h, w in ((3, 2**20), (500, 5000), (9000, 333), (300000, 40), (2**19, 5))
        ],
        *[
            ("matmul", (n, m), [(m, k), (k, n), (m, n)])
            for m, k, n in ((256,) * 3, (999,) * 3, (1000,) * 3, (2048, 36, 1500))
        ],
        *[("histogram", (2**20,), [(2**20,), (bins,)]) for bins in (64, 10**5)],
        *[("strided", (2**18,), [n, (n,), (n,)]) for n in (2**21, 2**21 + 3)],
    ],
)
def test_every_form_gives_the_bits_of_a_launch_from_python(on_gpu, name, threads, specs):
    rng = np.random.default_rng(0)
    values = [cp.asarray(rng.random(spec, np.float32)) if isinstance(spec, tuple) else spec for spec in specs]
    if name == "histogram":
        values[-1] = cp.zeros(specs[-1], np.int32)
    ours = values[-1].copy()
    cp.compile(getattr(tuned_kernels, name))(*threads)(*values)
    cp.synchronize()
    given = [(v.pointer(), v.shape) if isinstance(v, cp.CudaArray) else v for v in [*values[:-1], ours]]
    assert call(getattr(on_gpu, f"enqueue_{name}"), threads, *given) == 0
    assert getattr(on_gpu, f"finish_{name}")(None) == 0
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(values[-1]))
