import numpy as np
import pytest

import cudapy as cp


def threshold(photo, level, out):
    if idx < len(out):
        out[idx] = 255 if photo[idx] > level else 0


@pytest.mark.nvrtc
def test_a_threshold_over_a_photograph_is_tuned_and_equals_numpy():
    data = pytest.importorskip("skimage.data")
    photo = np.tile(data.astronaut(), (4, 4, 1)).ravel()  # Large enough for tuning to pay.
    arguments = cp.CudaArray(photo), 127, cp.CudaArray.allocate(photo.size, cp.uint8)
    kernel = cp.compile(threshold)
    kernel(photo.size)(*arguments)
    np.testing.assert_array_equal(arguments[2].toHost(), np.where(photo > 127, 255, 0))
    report = kernel.inspect(*arguments, threads=photo.size).report
    assert any(line.startswith("tuned:") for line in report.splitlines()), report
