import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp

EXAMPLE = str(Path(__file__).resolve().parents[2] / "examples" / "attention.py")


def test_attention_checks_its_result_and_prints_its_time(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert re.search(r"is correct\ncudapy on \S+: [\d.]+ ms", capsys.readouterr().out)


def test_a_query_that_matches_one_key_strongly_takes_that_key_s_value():
    keys = 30 * np.eye(5, 7, dtype=np.float16)[None]  # The scores would overflow a softmax that did not shift them.
    values = np.arange(35, dtype=np.float16).reshape(1, 5, 7)
    scores, weights, out = (cp.zeros((1, 5, width), np.float16) for width in (5, 5, 7))
    runpy.run_path(EXAMPLE)["attend"](*map(cp.CudaArray, (keys[:, ::-1], keys, values)), scores, weights, out)
    np.testing.assert_array_equal(out.toHost(), values[:, ::-1])


@pytest.mark.gpu
def test_attention_is_timed_beside_pytorch(capsys):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    runpy.run_path(EXAMPLE, run_name="__main__")
    timed = re.findall(r"PyTorch's (.+): [\d.]+ ms", capsys.readouterr().out)
    assert timed == ["three calls", "scaled_dot_product_attention"]
