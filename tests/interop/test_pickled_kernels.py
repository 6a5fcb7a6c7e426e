import copy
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


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()

    @cp.kernel
    def locked(out):
        out[0] = lock.count

    with pytest.raises(pickle.PicklingError, match="locked.*_thread.lock"):
        pickle.dumps(locked)
