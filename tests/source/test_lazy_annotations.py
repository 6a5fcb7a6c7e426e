"""Annotations that Python evaluates only on demand, as it does from 3.14 on."""

import pickle
import sys

import pytest

import cudapy as cp

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")


def test_a_name_that_only_a_type_checker_has_is_ignored():
    narrow = cp.int8

    def wrapped(value: narrow, unused: Missing) -> Missing:  # noqa: F821
        return value

    @cp.kernel
    def fill(out: Missing, value):  # noqa: F821
        out[idx] = wrapped(value, 0)

    @cp.fuse
    def doubled(x: Missing) -> Missing:  # noqa: F821
        return [2 * wrapped(each, 0) for each in x]

    for kernel in fill, fill, pickle.loads(pickle.dumps(fill)):
        out = cp.zeros(1, cp.int32)
        kernel(1)(out, cp.int32(257))
        assert out.toList() == [1]
    assert doubled(cp.CudaArray([3, 258])).toList() == [6, 4]
