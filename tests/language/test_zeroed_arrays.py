"""Local and shared arrays start as zeros, and the zeroing is left out where nothing could see it."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda, idx

# Too large for a back end to keep in registers, and no multiple of a wide store.
LONG = 301


def test_each_call_gives_a_local_array_of_zeros():
    def tally(position):
        counts = cuda.local.array(LONG, np.int32)
        counts[position] += 1
        return counts.sum()

    def count(positions, out):
        for k in positions:
            grid = cuda.local.array((LONG, 2), np.complex64)
            grid[k, 1] += 1j
            out[idx] += tally(k) + 10 * grid[:, 1].sum().imag

    out = np.zeros(3)
    cp.compile(count)(3)(np.array([5, 99, 5]), out)
    assert out.tolist() == [33] * 3


def test_what_a_fill_may_skip_is_zero():
    def fill(n, out):
        for last in range(2):
            short, stopped, some = (
                cuda.local.array(LONG, np.int64),
                cuda.local.array(LONG, np.int64),
                cuda.local.array(LONG, np.int64),
            )
            for k in range(LONG - last):
                short[k] = 1
            for k in range(LONG):
                if last and k == n:
                    break
                stopped[k] = 1
            for k in range(LONG):
                if not last or k % n == 0:
                    some[k] = 1
            out[:] = short.sum(), stopped.sum(), some.sum()

    out = np.zeros(3, np.int64)
    cp.compile(fill)(1)(10, out)
    assert out.tolist() == [LONG - 1, 10, 31]


def test_a_local_array_that_is_filled_first_is_not_zeroed():
    def filled(x, out):
        squares = cuda.local.array(LONG, np.int64)
        for k in range(LONG):
            squares[k] = k * x[k]
        out[idx] = squares[x[idx]]

    def partly(x, out):
        squares = cuda.local.array(LONG, np.int64)
        for k in range(1, LONG):
            squares[k] = k * x[k]
        out[idx] = squares[x[idx]]

    x = np.zeros(LONG, np.int64)
    assert ["] = 0" in cp.compile(each).inspect(x, x.copy()).cuda for each in (filled, partly)] == [False, True]


def test_a_local_array_with_constant_indices_stays_in_registers():
    def spread(x):
        sums = cuda.local.array(80, np.float32)
        sums[0] += x[0]
        if x[1] > 0:
            sums[60] += x[2]
        x[idx] = sums[0] + sums[31] + sums[60]

    assert ".local" not in cp.compile(spread).inspect(np.zeros(8, np.float32)).ptx


def test_the_last_local_array_of_a_loop_may_be_kept():
    def latest(out):
        kept = out
        for k in range(3):
            out[k] = kept[0]
            made = cuda.local.array(2, np.int64)
            made[0] = k + 5
            kept = made
        out[3] = kept[0] + kept[1]

    out = np.zeros(4, np.int64)
    cp.compile(latest)(1)(out)
    assert out.tolist() == [0, 5, 6, 7]


def test_an_earlier_local_array_of_a_loop_is_refused():
    def best(x):
        kept = None
        for v in x:
            made = cuda.local.array(1, np.float64)
            made[0] = v
            if v > 0:
                kept = made
        x[0] = kept[0]

    def behind(x):
        older = newer = x
        for _ in range(3):
            for _ in range(2):
                older, newer = newer, cuda.local.array(1, np.float64)
            x[0] = older[0]

    for kernel in best, behind:
        with pytest.raises(cp.CompileError, match="made anew while the one from an earlier iteration"):
            cp.compile(kernel)(1)(np.ones(2))


@pytest.mark.parametrize(("size", "shared_bytes"), [(37, 0), (0, 37)], ids=["fixed", "sized at launch"])
def test_each_block_gets_shared_zeros(size, shared_bytes):
    def cells():
        return cuda.shared.array(size, np.uint8)

    def count(out):
        if cuda.threadIdx.x > 0 or cuda.threadIdx.y > 0:
            return
        for _ in range(2):
            shared = cells()
            for k in range(len(shared)):
                shared[k] += 1
        out[cuda.blockIdx.x] = shared.sum()

    out = np.zeros(100, np.int64)
    cp.compile(count)[100, (2, 3), 0, shared_bytes](out)
    assert out.tolist() == [74] * 100


def test_what_a_block_leaves_unwritten_is_zero():
    def total(x, out):
        s = cuda.shared.array(8, np.int64)
        if idx < len(x):
            s[cuda.threadIdx.x] = x[idx]
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            out[cuda.blockIdx.x] = s.sum()

    out = np.zeros(100, np.int64)
    cp.compile(total)(795, block=8)(np.ones(795, np.int64), out)
    assert out.tolist() == [8] * 99 + [3]


def own_cell(x):
    s = cuda.shared.array(256, np.int64)
    s[cuda.threadIdx.x] = x[idx] if idx < len(x) else 0
    cuda.syncthreads()
    x[idx] = s[x[idx]]


def strided(x):
    if cuda.blockIdx.x >= len(x):
        return
    s = cuda.shared.array(1000, np.int64)
    for k in range(cuda.threadIdx.x, 1000, cuda.blockDim.x):
        s[k] = k
    cuda.syncthreads()
    x[idx] = s[x[idx]]


def padded_tiles(x):
    tile = cuda.shared.array((32, 33), np.int64)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    for start in range(len(x)):
        for j in range(0, 32, 8):
            tile[ty + j, tx] = x[start]
        cuda.syncthreads()
        x[start] = tile[tx, ty]
        cuda.syncthreads()


def short_block(x):
    s = cuda.shared.array(257, np.int64)
    s[cuda.threadIdx.x] = 1
    cuda.syncthreads()
    x[idx] = s[cuda.threadIdx.x + 1]


def leaves_early(x):
    s = cuda.shared.array(256, np.int64)
    if x[idx] < 0:
        return
    s[cuda.threadIdx.x] = 1
    cuda.syncthreads()
    x[idx] = s[x[idx]]


def reads_ahead(x):
    s = cuda.shared.array(256, np.int64)
    x[idx] = s[255 - cuda.threadIdx.x]
    s[cuda.threadIdx.x] = 1
    cuda.syncthreads()


def uneven_loop(x):
    s = cuda.shared.array(256, np.int64)
    for _ in range(x[idx]):
        s[cuda.threadIdx.x] = 1
        cuda.syncthreads()
        x[idx] = s[0]


@pytest.mark.parametrize(
    ("kernel", "threads", "is_zeroed"),
    [
        (own_cell, 512, False),
        (strided, 512, False),
        (padded_tiles, (64, 64), False),
        (short_block, 512, True),
        (leaves_early, 512, True),
        (reads_ahead, 512, True),
        (uneven_loop, 512, True),
    ],
)
def test_shared_memory_is_zeroed_only_where_it_could_show(kernel, threads, is_zeroed):
    report = cp.compile(kernel).inspect(np.zeros(512, np.int64), threads=threads).report
    assert ("zeroes shared memory" in report) == is_zeroed
