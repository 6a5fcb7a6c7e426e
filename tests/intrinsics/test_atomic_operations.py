"""Each atomic operation on each type, alone and under contention."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda

THREADS = 2000


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64])
def test_arithmetic_under_contention(dtype):
    def contend(values, cells, tickets, swapped):
        tickets[idx] = cuda.atomic.add(cells, 0, 1)
        cuda.atomic.sub(cells, 1, values[idx])
        cuda.atomic.min(cells, 2, values[idx])
        cuda.atomic.max(cells, 3, values[idx])
        swapped[idx] = cuda.atomic.exch(cells, 4, values[idx])

    lowest = 5 if np.issubdtype(dtype, np.unsignedinteger) else -900
    values = (np.random.default_rng(0).permutation(THREADS) + lowest).astype(dtype)
    cells, tickets, swapped = np.array([0, 4_000_000, 100, 100, 7777], dtype), values.copy(), values.copy()
    cp.compile(contend)(THREADS)(values, cells, tickets, swapped)
    assert cells[:4].tolist() == [THREADS, 4_000_000 - sum(values.tolist()), lowest, values.max()]
    assert sorted(tickets) == list(range(THREADS))
    assert sorted([*swapped, cells[4]]) == sorted([*values, 7777])


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_bit_operations(dtype):
    def combine(values, cells):
        cuda.atomic.and_(cells, 0, values[idx] | 0x101)
        cuda.atomic.or_(cells, 1, values[idx] & 0xF0F)
        cuda.atomic.xor(cells, 2, values[idx])

    values = np.random.default_rng(1).integers(0, np.iinfo(dtype).max, THREADS, dtype)
    cells = np.array([0xFFFF, 0x1000, 0], dtype)
    cp.compile(combine)(THREADS)(values, cells)
    assert cells.tolist() == [0x101, 0x1F0F, np.bitwise_xor.reduce(values)]


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_inc_and_dec_wrap_at_their_limit(dtype):
    def count(cells):
        cuda.atomic.inc(cells, 0, 6)
        cuda.atomic.dec(cells, 1, 6)

    cells = np.array([0, 100], dtype)
    cp.compile(count)(THREADS)(cells)
    assert cells.tolist() == [THREADS % 7, -THREADS % 7]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_nanmin_and_nanmax_replace_a_nan(dtype):
    def extremes(values, cells):
        cuda.atomic.min(cells, (0, idx), values[idx])
        cuda.atomic.max(cells, (1, idx), values[idx])
        cuda.atomic.nanmin(cells, (2, idx), values[idx])
        cuda.atomic.nanmax(cells, (3, idx), values[idx])

    nan = np.nan
    cells = np.tile(np.array([nan, 1, 1, -1], dtype), (4, 1))
    cp.compile(extremes)(4)(np.array([2, nan, 2, -2], dtype), cells)
    np.testing.assert_array_equal(cells, [[nan, 1, 1, -2], [nan, 1, 2, -1], [2, 1, 1, -2], [2, 1, 2, -1]])


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.float16])
def test_narrow_neighbours_do_not_disturb_each_other(dtype):
    def tally(cells):
        cuda.atomic.add(cells, 1 + idx % 6, 1)

    cells = np.zeros(8, dtype)
    cp.compile(tally)(600)(cells)
    assert cells.tolist() == [0, *[100] * 6, 0]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.uint64])
def test_one_thread_wins_each_compare_and_swap(dtype):
    def claim(cells, won):
        won[idx] = cuda.atomic.cas(cells, idx % 4, 120, idx) == 120

    cells, won = np.full(4, 120, dtype), np.zeros(100, np.bool_)
    cp.compile(claim)(100)(cells, won)
    assert sorted(cells) == np.flatnonzero(won).tolist()


def test_atomics_on_shared_and_local_arrays():
    def bump(counts, k):
        return cuda.atomic.add(counts, k, 2)

    def count(out):
        shared, own = cuda.shared.array(1, cp.int32), cuda.local.array(2, cp.int32)
        shared[0] = own[0] = own[1] = 0
        cuda.syncthreads()
        bump(shared, 0)
        bump(own, idx % 2)
        cuda.syncthreads()
        out[idx] = shared[0] + own[1]

    out = np.zeros(128, np.int32)
    cp.compile(count)(128, block=64)(out)
    assert out.tolist() == [128, 130] * 64
