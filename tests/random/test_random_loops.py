"""Random long loops give the same bits, and the very same fault, with their loads batched and as written."""

import random

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize

THREADS = 9
RANGES = ["n", "1, n", "3, n", "idx, n, step", "idx, n, 2", "n - 1, -1, -1", "n - 1, idx, -step", "where[idx], n"]
PLACES = ["k", "k", "k", "n - 1 - k", "where[k]", "where[k] & 7", "where[where[k]]", "last", "k - 1"]
ELEMENTS = ["rows[idx, {}]", "rows[idx, {}]", "columns[{}, idx]", "columns[{}, idx]", "line[{}]", "out[idx, {}]"]
STATEMENTS = [
    "total = total * 0.5 + {value}",
    "total += {value} * {value}",
    "total = max(total, {value})",
    "last = where[k]",
    "total += 1000 // (where[k] + 6000)",
    "out[idx, {place}] = total + {value}",
    "cuda.atomic.add(counts, (idx, where[k] % 4), 1)",
    "if {value} > total: total, last = {value}, k",
    "if {value} > 50: out[idx, k] = {value}",
]
SOURCE = """\
from cudapy import cuda

def kernel(rows, columns, line, where, out, counts, n, step):
    total, last = 0.0, 0
    for k in range({range}):
{body}
    out[idx, 0] += total + last
"""


def loop_kernel(rng):
    def filled(text):
        while "{value}" in text:
            text = text.replace("{value}", rng.choice(ELEMENTS).format(rng.choice(PLACES)), 1)
        return text.replace("{place}", rng.choice(PLACES))

    lines = [filled(rng.choice(STATEMENTS)) for _ in range(rng.randint(1, 3))]
    return SOURCE.format(range=rng.choice(RANGES), body="\n".join(" " * 8 + line for line in lines))


def arguments_for(seed, n, spoilt):
    """Spoilt data have two indices out of range, close enough to fall into one batch."""
    rng = np.random.default_rng(seed)
    width = -(-(n + THREADS) // 16) * 16
    where = rng.integers(0, n, width, np.int32)
    if spoilt:
        where[n // 2 : n // 2 + 2] = 5000, -6000
    shapes = [(THREADS, width), (width, 12), width]
    rows, columns, line = (rng.integers(0, 100, shape).astype(np.float32) for shape in shapes)
    arrays = rows, columns, line, where, np.ones_like(rows), np.zeros((THREADS, 4), np.int32)
    return [*map(cp.CudaArray, arrays), n, 1 + seed % 3]


def outcome(kernel, threads, arguments, mode):
    fault = None
    with optimize(mode):
        try:
            kernel(threads)(*arguments)
            cp.synchronize()
        except (IndexError, ZeroDivisionError) as error:
            fault = error.lineno, str(error)
    return fault, [array.toHost().tobytes() for array in arguments[4:6]]


def test_a_random_loop_is_the_same_batched_and_plain(seed, load_kernel):
    kernel = cp.compile(load_kernel(loop_kernel(random.Random(seed))))
    # One thread alone faults, so that the fault and what was stored before it are certain.
    for n, threads, spoilt in [(3, THREADS, False), (21, THREADS, False), (71, THREADS, False), (37, 1, True)]:
        plain, tuned = (outcome(kernel, threads, arguments_for(seed, n, spoilt), mode) for mode in ("off", "always"))
        assert tuned == plain


@pytest.mark.nvrtc
def test_the_random_loops_do_get_batched(load_kernel):
    def is_batched(seed):
        kernel = cp.compile(load_kernel(loop_kernel(random.Random(seed))))
        return "made together" in kernel.inspect(*arguments_for(seed, 71, False), threads=THREADS).report

    with optimize("always"):
        assert sum(map(is_batched, range(8))) >= 2
