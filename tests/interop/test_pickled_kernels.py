import copy
import enum
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp
from cudapy import _kernel_format

HERE = Path(__file__).parent
EXPECTED = {
    "closure": [101, 102, 109, 118],
    "objects": [13, 5.5, 5, 6],
    "numba_style": [0, 0.5, 1, 1.5],
    "template": [0, 10, 20, 30],
    "listed": [0, -1, -2, -3],
    "text": [9, 8, 7, 6],
}


def result_of(kernel):
    out = np.zeros(4, np.float32)
    (cp.compile(kernel) if isinstance(kernel, cp.Template) else kernel)[1, 4](out)
    return out.tolist()


def check(kernels):
    assert {name: result_of(kernels[name]) for name in EXPECTED} == EXPECTED
    with pytest.raises(TypeError, match="float32"):
        kernels["closure"](4)(np.zeros(4))
    with pytest.raises(ValueError, match="three") as caught:
        result_of(kernels["refuse"])
    assert type(caught.value).__name__ == "TooLarge"
    return caught.value


def test_kernels_load_where_their_file_is_gone_and_can_be_pickled_again(tmp_path):
    source = Path(shutil.copy(HERE / "pickled_kernels.py", tmp_path / "gone.py"))
    subprocess.run([sys.executable, source, tmp_path / "kernels.pickle"], check=True)
    lines = source.read_text().splitlines()
    source.unlink()
    kernels = pickle.loads((tmp_path / "kernels.pickle").read_bytes())
    fault = check(kernels)
    assert fault.filename == str(source) and "raise TooLarge" in lines[fault.lineno - 1]
    check(pickle.loads(pickle.dumps(kernels)))


def test_version_1_still_loads():
    check(pickle.loads((HERE / "kernels_version_1.pickle").read_bytes()))


@pytest.fixture(scope="module", params=["pickle", "cloudpickle"])
def samples(request):
    """See pickled_samples.py."""
    return pickle.loads(pickle.loads((HERE / "samples_version_1.pickle").read_bytes())[request.param])


def test_the_kernels_of_version_1_run(samples):
    expected = {
        "structs": [6, 17, 28, 39],
        "template": [0, 1, 4, 9],
        "typed": [0, 0.5, 1, 1.5],
        "annotated": [4, 5, 6, 7],
        "naming": [5, 5, 5, 5],
        "listed": [0, -1, -2, -3],
    }
    assert {name: result_of(samples[name]) for name in expected} == expected
    assert result_of(samples["draw"]) == pytest.approx([0.8928313, 0.2635753, 0.5929955, 1.7273173], abs=1e-5)
    names = samples["naming"].py_func.__globals__
    assert names["zeros"] is cp.zeros and {cp.map, cp.Template, cp.linalg.dot} < set(names["HOST_FUNCTIONS"])


def test_the_types_and_arrays_of_version_1_load(samples):
    *types, pair = samples["types"]
    ragged = cp.Pointer(cp.Pointer(cp.int32))
    assert types == [cp.float32, cp.bool_, cp.void, cp.float32[:, :], ragged, cp.Array, cp.Pointer]
    assert pair.dtype.names == ("a", "b") and samples["signature"] == cp.void(cp.float32[:], cp.int32)
    points, states, rows, matrix = samples["arrays"]
    assert points.toHost().tolist() == [(k, 10 * k) for k in range(4)] and states.shape == (4,)
    assert (rows.toList(), matrix.toList()) == ([[1], [2, 3]], [[0, 3], [1, 4], [2, 5]])


def test_a_later_version_is_refused():
    with pytest.raises(cp.CudaPyError, match="format 3.*upgrade"):
        _kernel_format.load(3, b"", [])


def test_a_captured_array_stays_the_one_that_was_pickled_beside_the_kernel():
    counts = cp.CudaArray([1, 2])

    @cp.kernel
    def count():
        """Counts."""
        counts[idx] += 1

    loaded, loaded_counts = pickle.loads(pickle.dumps((count, counts)))
    loaded(2)()
    assert (loaded_counts.toList(), counts.toList()) == ([2, 3], [1, 2])
    assert (loaded.__name__, loaded.__qualname__, loaded.__doc__) == ("count", count.__qualname__, "Counts.")
    assert copy.deepcopy(count) is count


def test_a_captured_struct_keeps_the_fields_that_the_kernel_does_not_name():
    @cp.struct
    class Pair:
        first: cp.float32
        second: cp.int32

    pair = Pair(1.5, 2)

    @cp.kernel
    def read(out):
        out[idx] = pair.first

    assert result_of(pickle.loads(pickle.dumps(read))) == [1.5] * 4


MODES = """
import enum

class Mode(enum.Enum):
    ADD = 1
    MUL = 2

    def step(self):
        return {step}

@cp.kernel
def apply(out, mode):
    out[0] = Mode.ADD.step() if mode == Mode.ADD else -1
"""


def test_a_worker_knows_the_enums_and_structs_of_its_program(script):
    body = """
        import multiprocessing

        @cp.struct
        class Cell:
            heat: cp.float32

            def twice(self):
                return 2 * self.heat

        @cp.kernel
        def is_cell(out, cell):
            out[0] = isinstance(cell, Cell)

        def task(kernel, argument):
            kernel(1)(out := [0], argument)
            return out[0]

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.starmap(task, [(apply, Mode.ADD), (apply, Mode.MUL), (is_cell, Cell(1))]))
    """
    assert script(MODES.format(step=10), body).run()[0] == "[10, -1, 1]\n"


def test_an_enum_is_imported_if_it_is_the_same_and_else_copied_once(script, tmp_path):
    def write(step):
        (tmp_path / "modes.py").write_text("import cudapy as cp\n" + MODES.format(step=step))

    write(10)
    script("import modes, pickle\nopen(sys.argv[1], 'wb').write(pickle.dumps(modes.apply))").run(tmp_path / "saved")
    body = """
        import pickle

        first, second = (pickle.loads(open(sys.argv[1], "rb").read()) for _ in range(2))
        import modes

        Mode = second.py_func.__globals__["Mode"]
        first(1)(out := [0], Mode.ADD)
        print(out, Mode is modes.Mode)
    """
    assert script(body).run(tmp_path / "saved")[0] == "[10] True\n"
    write(200)
    assert script(body).run(tmp_path / "saved")[0] == "[10] False\n"


def test_a_copied_enum_keeps_what_its_members_hold():
    table = np.ones(1)  # An enum that uses an array is always copied.

    class Planet(enum.Enum):
        EARTH = 5, 2

        def __init__(self, mass, radius):
            self.mass = mass

        @property
        def double(self):
            return 2 * self.mass

        def first(self):
            return table[0]

    @cp.kernel
    def read(out):
        out[idx] = Planet.EARTH.mass + Planet.EARTH.double + Planet.EARTH.first()

    assert result_of(pickle.loads(pickle.dumps(read))) == result_of(read) == [16] * 4


def test_a_module_that_is_named_like_a_standard_one_goes_by_value(script, tmp_path):
    (tmp_path / "wave.py").write_text("C = 1\ndef speed():\n    return C\n")
    body = """
        import pickle, wave

        @cp.kernel
        def read(out):
            out[0] = wave.speed()

        wave.C = 343
        saved = pickle.dumps(read)
        wave.C = 0
        pickle.loads(saved)(1)(out := [0])
        print(out)
    """
    assert script(body).run()[0] == "[343]\n"


def test_computed_attributes_are_refused():
    class Settings:
        gain = 1

        def __getattribute__(self, name):
            return 7 if name == "gain" else object.__getattribute__(self, name)

    settings = Settings()

    @cp.kernel
    def read(out):
        out[idx] = settings.gain

    with pytest.raises(pickle.PicklingError, match="Settings.__getattribute__` computes attributes"):
        pickle.dumps(read)


def test_a_property_still_hides_an_entry_of_the_instance():
    class Settings:
        gain = property(lambda self: 5)

    settings = Settings()
    vars(settings)["gain"] = 2

    @cp.kernel
    def read(out):
        out[idx] = settings.gain

    with pytest.raises(cp.CompileError, match="`gain` is a property"):
        result_of(pickle.loads(pickle.dumps(read)))


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()

    @cp.kernel
    def locked(out):
        out[0] = lock.count

    with pytest.raises(pickle.PicklingError, match="locked.*_thread.lock"):
        pickle.dumps(locked)
