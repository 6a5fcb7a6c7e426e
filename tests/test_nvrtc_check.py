import numpy as np
import pytest

import cudapy as cp


@pytest.fixture
def check(nvrtc_check):
    if nvrtc_check is None:
        pytest.skip("needs the CPU device, NVRTC, and no --no-nvrtc-check")
    return nvrtc_check


def test_the_check_sees_what_the_cpu_device_builds(check):
    cp.compile("def only_here(out):\n    out[idx] = 1\n")(1)(np.zeros(1))
    (text,) = check.take_texts()
    assert b"only_here" in text and check.refusal(text) is None


def test_the_check_refuses_code_that_only_the_host_can_build(check):
    assert "host_only" in check.refusal(b"int host_only(); __global__ void kernel() { host_only(); }")
