"""The warning for a sum that all threads make into one element, which must spare what is correct."""

import pytest

import cudapy as cp

RACING = [
    "s[0] += x[idx]",
    "if idx < len(x): s[-1] = max(s[-1], x[idx])",
    "if idx >= n: return\nv = x[idx]\ns[n] += v * v",
    "for i in range(idx, n, cuda.gridsize(1)): s[0] += x[i]",
]
CORRECT = [
    "s[idx] += x[idx]",
    "s[0] = x[idx]",
    "for i in range(n): s[0] += x[i]",
    "if idx == 0: s[0] += x[idx]",
    "if idx < 1: s[0] += x[idx]",
    "if idx > 0: return\ns[0] += x[idx]",
    "if idx >= n - 1: s[0] += x[idx]",
    "if idx < n - 1: return\ns[0] += x[idx]",
    "if idx < n - 1: x[idx] = 0\nelse: s[0] += x[idx]",
    "assert idx == 0\ns[0] += x[idx]",
    "if x[idx] == n: s[0] += idx",
    "for i in range(idx, 1): s[0] += x[i]",
    "cuda.atomic.add(s, 0, x[idx])",
    "t = cuda.local.array(1, float)\nt[0] = 0\nt[0] += x[idx]\ns[idx] = t[0]",
]


@pytest.mark.parametrize("body", RACING + CORRECT)
def test_only_a_race_gets_the_warning(body, recwarn):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    cp.translate(f"from cudapy import cuda\n# k : void (float* x, float* s, int64 n)\ndef k(x, s, n):\n{lines}")
    assert ["cuda.atomic.add" in str(each.message) for each in recwarn] == [True] * (body in RACING)
