"""Names that mean something to C++ are ordinary names in a kernel."""

import numpy as np
import pytest

import cudapy as cp

SOURCE = """
def {kernel}(template, größe, __restrict__):
    M_PI = NULL = unsigned = cpy = i64 = t1 = errno = größe
    for goto in range(3):
        M_PI += memcpy(goto)[0]
    template[idx] = M_PI + NULL + unsigned + cpy + i64 + t1 + errno + __restrict__

def memcpy(auto):
    return (1, 0) if auto == 0 else memcpy(auto - 1)
"""


@pytest.mark.parametrize("kernel", ["main", "sin", "変換"])
def test_keywords_macros_and_library_names(kernel):
    out = np.zeros(2, np.int64)
    cp.compile(SOURCE.format(kernel=kernel))(2)(out, 10, 100)
    assert out.tolist() == [173, 173]
