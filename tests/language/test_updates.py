"""An update loses nothing where threads meet, and stays plain where they cannot."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp
from cudapy import cuda
from optimize_mode import optimize

THREADS = 4096
KEYS = np.arange(THREADS) // 32 % 8


@pytest.fixture(autouse=True)
def interleaved():
    """A tuned form interleaves the threads of a tile, so a lost update shows on any device."""
    with optimize("always"):
        yield


def agrees_with_a_loop(step, *arrays, decorator=cp.kernel):
    """`step(i, k, ...)` for each thread, where the order makes no difference."""

    def each_thread(keys, *arrays):
        i = cuda.grid(1)
        step(i, keys[i], *arrays)

    expected = [[*array] if isinstance(array, list) else array.copy() for array in arrays]
    with np.errstate(over="ignore"):
        for i, k in enumerate(KEYS.tolist()):
            step(i, k, *expected)
    decorator(each_thread).forall(THREADS)(KEYS, *arrays)
    for got, wanted in zip(arrays, expected, strict=True):
        assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_every_operator_on_integers(dtype):
    def step(i, k, a):
        a[0, k] += 3
        a[1, k] -= 1
        a[2, k] *= 3
        a[3, k] ^= i * 7 % 101
        a[4, k] |= 1 << i % 7
        a[5, k] = 2 + a[5, k] + i % 3 - 1
        a[6, k] = max(i % 89, a[6, k])
        a[7, k] = (a[7, k] + 5) % 97
        a[8, k] = min(a[8, k] + 1, 100)

    agrees_with_a_loop(step, np.ones((9, 8), dtype))


@pytest.mark.parametrize(
    "decorator", [cp.kernel, cuda.jit, cp.kernel(checked=False)], ids=["kernel", "jit", "unchecked"]
)
def test_floats_complex_numbers_and_bools(decorator):
    def step(i, k, x, z, half, flags):
        x[0, k] += 0.25
        x[1, k] *= -1
        x[2, k] = min(x[2, k], 100.0 - i)
        x[3, k] = max(i / 2, x[3, k])
        z[0, k] += 1 + 2j
        z[1, k] *= 1j if i % 32 < 31 else 1
        half[k] += 1
        flags[k] ^= i % 32 < 31

    arrays = np.ones((4, 8), np.float32), np.ones((2, 8), complex), np.zeros(8, np.float16), np.zeros(8, bool)
    agrees_with_a_loop(step, *arrays, decorator=decorator)


def test_views_packed_fields_and_lists():
    def step(i, k, rows, packed, counts):
        rows[k, :] += 2
        rows[k, 1:] += (1, 3)
        packed[k]["count"] += 1
        counts[k] = counts[k] + 1

    agrees_with_a_loop(step, np.zeros((8, 3)), np.zeros(8, [("tag", "u1"), ("count", "i4")]), [0] * 8)


def test_a_list_item_that_overflows_in_an_update_raises():
    def grow(items):
        items[0] += 2**52

    with pytest.raises(OverflowError):
        cp.compile(grow)(THREADS)([0])


@cp.struct
class Pair:
    x: float
    n: cp.int32

    def __add__(self, other):
        return Pair(self.x + other.x, self.n + other.n)

    def __isub__(self, other):
        self.x -= other.x
        self.n -= other.n
        return self


def test_whole_records():
    def scatter(keys, sums, rests):
        sums[keys[idx]] += Pair(0.5, 2)
        rests[keys[idx]] -= Pair(0.5, 2)

    sums, rests = np.zeros((2, 8), Pair.dtype)
    cp.compile(scatter)(THREADS)(KEYS, sums, rests)
    assert sums.tolist() == [(256, 1024)] * 8 and rests.tolist() == [(-256, -1024)] * 8


def test_launches_in_which_one_kernels_threads_meet_after_all():
    @cp.kernel
    def count(a, b, width):
        a[idy * width + idx] += 1
        b[idy, idx] += 1

    for width in 64, 32, 0:
        a, b = cp.zeros(4096, int), cp.zeros((64, 64), int)
        count(64, 64)(a, b, width)
        assert int(a.sum()) == int(b.sum()) == 4096
    count(64, 64, 4)(a := cp.zeros(4096, int), b := cp.zeros((64, 64), int), 64)
    assert a.toList() == b.ravel().toList() == [4] * 4096
    both = cp.zeros(4097, int)
    count(64, 64)(both[1:], both[:-1].reshape(64, 64), 64)
    assert both.toList() == [1] + [2] * 4095 + [1]


@pytest.mark.parametrize("threads", [2**power for power in range(8, 14)])
def test_a_hash_that_wraps_loses_no_count(threads):
    @cp.kernel
    def count(bins, multiplier):
        bins[(idx * multiplier) & 15] += 1

    bins = np.zeros(16, np.int64)
    count(threads)(bins, np.int64(6364136223846793005))
    assert bins.tolist() == [threads // 16] * 16


@pytest.mark.parametrize("seed", [5, 2**63 - 2046, -(2**63) + 2045])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_remainder_of_a_sum_that_wraps_loses_no_count(seed, sign):
    @cp.kernel
    def count(bins, seed):
        bins[(seed + sign * idx) % len(bins)] += 1

    bins = np.zeros(65535, np.int64)  # It divides 2**64 - 1, so the two threads at the wrap meet.
    count(4096)(bins, np.int64(seed))
    assert bins.tolist() == np.bincount((seed + sign * np.arange(4096)) % 65535, minlength=65535).tolist()
    wraps = not -(2**63) <= seed + sign * 4095 < 2**63
    assert ("it is atomic" in str(count.inspect(bins, np.int64(seed), threads=4096).report)) == wraps


def test_an_update_across_a_barrier_keeps_its_neighbours_count():
    a = np.zeros(64)
    cp.compile(across_a_barrier)[1, 64](a, a, 3)
    assert a.tolist() == [1] + [4] * 63


def test_an_index_with_effects_is_not_taken_for_the_same_element():
    def advance(position):
        position[0] += 1
        return position[0]

    def shift(position, a):
        a[advance(position)] = a[advance(position)] + 10

    position, a = np.zeros(1, int), np.arange(3)
    cp.compile(shift)(1)(position, a)
    assert a.tolist() == [0, 1, 11]


def test_a_right_side_that_changes_the_same_array_is_refused_only_where_threads_may_meet():
    def reset(a, k):
        a[k] = 100
        return 1

    @cp.kernel
    def count(a, step):
        a[idx * step] += reset(a, idx * step)

    a = np.zeros(4, int)
    count(4)(a, 1)
    assert a.tolist() == [1] * 4
    with pytest.raises(TypeError, match="right side"):
        count(4)(a, 0)


def own_element(a, m, n):
    a[idx] += 1
    m[idx, 0] *= 2
    m[idx, n] = m[idx, n] - 1


def flat_index(a, m, n):
    j, i = cuda.grid(2)
    if i < m.shape[0] and j < n:
        a[i * n + j] += 1
        m.T[j, i] += 1


def spelled_with_blocks(a, m, n):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    a[2 * i] += 1
    a[2 * i + 1] += 1
    if cuda.threadIdx.x == 0:
        m[cuda.blockIdx.x, 0] += 1


def grid_strides(a, m, n):
    for i in range(cuda.grid(1), len(a), cuda.gridsize(1)):
        a[i] += 1
    i = cuda.grid(1)
    while i < len(m):
        m[i, 0] += 1
        i += cuda.gridsize(1)


def runs_and_columns(a, m, n):
    for k in range(idx * n, min(idx * n + n, len(a))):
        a[k] += 1
    for k in range(n):
        m.ravel()[k * 64 + idx] += 1


def quotient_and_remainder(a, m, n):
    m[idx // n, idx % n] += 1
    if idx % 32 == 0:
        a[idx // 32] += 1


def neighbour_across_the_border(a, m, n):
    a[idx - 1] += 1
    m[(idx + 1) % len(m), 0] += 1


def halving_tree(a, m, n):
    s, t = cuda.shared.array(64, np.float64), cuda.threadIdx.x
    step = 32
    while step > 0:
        if t < step:
            s[t] += s[t + step]
        cuda.syncthreads()
        step //= 2
    a[cuda.grid(1)] = s[0]


def doubling_tree(a, m, n):
    s, t = cuda.shared.array(64, np.float64), cuda.threadIdx.x
    step = 1
    while step < 64:
        if 2 * step * t < 64:
            s[2 * step * t] += s[2 * step * t + step]
        cuda.syncthreads()
        step *= 2
    a[cuda.grid(1)] = s[0]


def in_a_helper(a, m, n):
    def bump(array, k):
        array[k] += 1

    own = cuda.local.array(4, np.float64)
    bump(own, n % 4)
    bump(a, idx)
    bump(m[idx], n)


def by_data(a, m, n):
    a[int(m[idx, 0])] += 1


def into_one_element(a, m, n):
    a[0] += 1


def into_neighbours(a, m, n):
    a[idx] += 1
    a[idx + 1] += 1


def by_halves(a, m, n):
    a[idx // 2] += 1


def rows_that_overlap(a, m, n):
    for k in range(n + 1):
        a[idx * n + k] += 1


def round_a_short_ring(a, m, n):
    a[idx % n] += 1


def beside_an_atomic(a, m, n):
    a[idx] += 1
    cuda.atomic.add(a, n, 1)


def in_a_shared_neighbour(a, m, n):
    s, t = cuda.shared.array(65, np.float64), cuda.threadIdx.x
    for k in range(n):
        s[t + k % 2] += 1
    a[cuda.grid(1)] = s[0]


def up_to_no_limit(a, m, n):
    for k in range(n + (2**63 - 8)):
        if k == n:
            break
        a[idx * 5 + 2 * k] += 1


def across_a_barrier(a, m, n):
    s, t = cuda.shared.array(65, np.float64), cuda.threadIdx.x
    s[t] += 1
    s[t + 1] += cuda.syncthreads_count(t < n)
    cuda.syncthreads()
    a[cuda.grid(1)] = s[t]


def leaving_before_the_barrier(a, m, n):
    s, t = cuda.shared.array(128, np.float64), cuda.threadIdx.x
    for _ in range(3):
        for k in range(8):
            s[t + k] += 1
            if k == n:
                break
            cuda.syncthreads()
    cuda.syncthreads()
    a[cuda.grid(1)] = s[t]


def in_a_choice_of_arrays(a, m, n):
    own = cuda.local.array(4, np.float64)
    (own if idx < n else a)[0] += 1


def in_a_chosen_view(a, m, n):
    own = np.zeros(4)
    (own, a)[idx % 2][:4] += 1


APART = [own_element, flat_index, spelled_with_blocks, grid_strides, runs_and_columns, quotient_and_remainder]
APART += [neighbour_across_the_border, halving_tree, doubling_tree, in_a_helper]
MEETING = [by_data, into_one_element, into_neighbours, by_halves, rows_that_overlap, round_a_short_ring]
MEETING += [beside_an_atomic, in_a_shared_neighbour, up_to_no_limit, across_a_barrier, leaving_before_the_barrier]
MEETING += [in_a_choice_of_arrays, in_a_chosen_view]


@pytest.mark.nvrtc
@pytest.mark.parametrize("function", APART + MEETING, ids=lambda function: function.__name__)
def test_an_update_is_atomic_just_where_threads_may_meet(function):
    threads = (64, 64) if function is flat_index else 64
    for mode in "off", "auto":
        with optimize(mode):
            report = cp.compile(function).inspect(np.zeros(512), np.zeros((64, 8)), 7, threads=threads).report
        assert ("so it is atomic" in report) == (function in MEETING), report
