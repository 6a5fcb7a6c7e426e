"""Random kernels give the same bits, and the same kind of fault, tuned and as written."""

import numpy as np
import pytest

import cudapy as cp
from access_kernels import access_kernel
from optimize_mode import optimize


def on_device(case):
    return {name: cp.CudaArray(buffer) for name, buffer in case.buffers.items()}


def run(case, function, mode):
    """The class of the kernel's fault, if any, and every buffer as the kernel left it."""
    buffers, fault = on_device(case), None
    with optimize(mode):
        try:
            case.launcher(cp.compile(function))(*case.arguments(buffers))
            cp.synchronize()
        except (IndexError, ZeroDivisionError, AssertionError, OverflowError) as error:
            if not hasattr(error, "thread"):
                raise
            fault = type(error)
    return fault, {name: buffer.toHost() for name, buffer in buffers.items()}


def bits(array):
    """With one pattern for every NaN."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), np.nan, array)
    return array.view(f"u{array.itemsize}")


def outside_the_views(case):
    masks = {name: np.ones(len(buffer), bool) for name, buffer in case.buffers.items()}
    for view in case.views.values():
        view.of(masks)[...] = False
    return masks


def test_a_random_kernel_is_the_same_tuned_and_plain(seed, load_kernel):
    case = access_kernel(seed)
    function = load_kernel(case.source)
    print(case.extents, case.block, case.scalars, *case.views.items(), sep="\n")
    plain_fault, plain = run(case, function, "off")
    tuned_fault, tuned = run(case, function, "always")
    # One thread's product may overflow while another meets a planted fault, and then either can be first.
    assert tuned_fault == plain_fault or (OverflowError in (tuned_fault, plain_fault) and tuned_fault and plain_fault)
    for name, outside in outside_the_views(case).items():
        np.testing.assert_array_equal(bits(tuned[name])[outside], bits(case.buffers[name])[outside], f"around {name}")
        if plain_fault is None:
            np.testing.assert_array_equal(bits(tuned[name]), bits(plain[name]), name)


@pytest.mark.nvrtc
def test_the_random_kernels_do_get_tuned(load_kernel):
    def is_tuned(case):
        kernel = cp.compile(load_kernel(case.source))
        report = kernel.inspect(*case.arguments(on_device(case)), threads=case.extents).report
        return any(line.startswith("tuned:") for line in report.splitlines())

    with optimize("always"):
        assert sum(is_tuned(access_kernel(seed)) for seed in range(10)) >= 5
