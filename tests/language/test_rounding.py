"""Floats round as NumPy's do. Only a loop's accumulation in one place is fused."""

from fractions import Fraction

import numpy as np

import cudapy as cp
from cudapy import cuda

# Its square takes more than 53 bits, so that adding -1 to it shows whether it was rounded.
X = 1 + 2.0**-30
ROUNDED, FUSED = X * X - 1, float(Fraction(X) ** 2 - 1)


def forms(x, n, out):
    a, start = x[0], x[1]
    out[0] = a * a + start
    total = written_out = taken = nested = named = start
    for _ in range(n):
        total += a * a
        written_out = a * a + written_out
        taken -= -a * a
        for _ in range(n):
            if a > 0:
                nested += a * a
        product = a * a
        named += product
        fresh = start
        fresh += a * a
        out[1] = fresh
        out[2] += a * a
        out[3] = out[3] + a * a
    for k in range(4, 4 + n):
        out[k] += a * a
    out[5:] = total, written_out, taken, nested, named, sum((a * a for _ in range(n)), start)


def run(decorator):
    out = np.full(11, -1.0)
    decorator(forms)[1, 1](np.array([X, -1.0]), 1, out)
    return out.tolist()


def test_only_an_accumulation_in_one_place_is_fused():
    assert ROUNDED != FUSED
    assert run(cp.kernel) == [ROUNDED, ROUNDED, FUSED, FUSED, ROUNDED, FUSED, FUSED, FUSED, FUSED, ROUNDED, ROUNDED]


def test_jit_and_fastmath_fuse_elsewhere_too():
    assert run(cuda.jit)[0] == run(cp.kernel(fastmath=True))[0] == FUSED
