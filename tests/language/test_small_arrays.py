"""Kernels compute on small arrays as NumPy does."""

import numpy as np
import pytest

import cudapy as cp

CLOSE = 1e-12
OFFSETS = np.array([[0.5, 1.0, -2.0], [3.0, 0.25, 1.5]])


def noise(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def test_making_and_rearranging(like_python):
    def build(m, k, out):
        v = m[0]
        out[0] = (
            np.zeros(m.shape[1]) + np.full_like(v, 2) * np.arange(4) + np.arange(0.5, 1.5, 0.25) + np.arange(k, k + 4)
        )
        out[1] = np.stack([v, m[1]], axis=1).ravel()[2:6] + np.concatenate([v[:1], m[1, 1:]]) + np.hstack((v[2:], 1, 2))
        out[2] = np.roll(v, k) + np.roll(m[:2], -3).flatten()[4:] + np.roll(m, k, axis=0)[0]
        out[3] = np.diag(m) + np.diag(v[:3], 1).sum(axis=0) + np.eye(4, k=-1)[2] + m.trace(1) + np.vstack([v, v])[1]
        out[4] = m.T.copy().reshape(2, 8)[1, ::2] + (m * 1).T.reshape(-1)[3:7] + np.transpose(m, (1, 0))[3]
        out[5] = (
            np.cumsum(v) + m.cumprod(axis=0)[2] + np.float32(v) + np.asarray((1, 2, 3, k)) + OFFSETS[1, [0, 1, 2, 0]]
        )
        out[6:8] = v, 2 * v

    like_python(build, noise(4, 4), 7, np.zeros((8, 4)), rtol=CLOSE)


def test_sorting_is_stable_with_nan_last(like_python):
    def order(x, values, places):
        values[0], places[0] = np.sort(x), np.argsort(x, kind="stable")
        m = x[:10].copy().reshape(2, 5)
        m.sort(axis=0)
        values[1, :10] = m.ravel()
        places[1, :3] = x.argmax(), x[:4].argmin(), np.isnan(x.min())

    x = np.array([3, 1, 3, -np.inf, np.nan, 1, 0, 7, np.nan, 1, -2])
    like_python(order, x, np.zeros((2, 11)), np.zeros((2, 11), np.int64))


def test_types(like_python):
    def mix(byte, small, single, half, whole, real):
        whole[0] = byte * 3 - 200
        whole[1] = byte + small
        whole[2] = (small // (byte % 2).astype(np.int8)) ** 2
        whole[3] = (byte > 300) + (small < 0) + np.clip(byte, -5, 150)
        whole[4] = byte @ byte, byte.sum(), (byte * 1).reshape(3, 1).sum(axis=1)[0]
        real[0] = single * 0.1 + small
        real[1] = single * small.astype(np.int32) / 3
        real[2] = np.sqrt(byte) + half * half
        real[3] = byte / 7 + np.where(small, single, 0.1)

    arrays = np.array([200, 7, 255], np.uint8), np.array([-128, 0, 99], np.int8), noise(3, dtype=np.float32)
    with np.errstate(all="ignore"):
        like_python(mix, *arrays, noise(3, dtype=np.float16), np.zeros((5, 3), np.int64), np.zeros((4, 3)))


def test_complex_numbers(like_python):
    def waves(z, out):
        m = np.outer(z, z.conj()) + 2 * np.eye(3)
        out[0] = np.linalg.solve(m, z * 1j) + abs(z) + np.linalg.norm(z) + z.var()
        out[1] = np.linalg.cholesky(m)[2] * np.linalg.det(m) + np.exp(z).real + np.vecdot(z, z + 1)

    like_python(waves, noise(3) + 1j * noise(1, 3)[0], np.zeros((2, 3), complex), rtol=CLOSE)


def test_statistics_and_products(like_python):
    def measure(t, out):
        m = t[0]
        out[0] = m.var(axis=0) + np.std(m, axis=1, ddof=1) + t.mean(axis=(0, 2)) + m.max(axis=1, keepdims=True)[:, 0]
        out[1] = (t @ m)[1, 2] + np.dot(t, t)[1, 0, 1] + (m[0] @ t)[1] + np.cross(m, t[1, 0])[1]
        out[2] = np.linalg.norm(m, axis=1) + np.linalg.norm(m[0], 1) + np.linalg.norm(m[1], np.inf)
        out[3] = np.linalg.svd(m, compute_uv=False)
        out[4] = np.linalg.eigh(m).eigenvalues + np.linalg.solve(m, t[1])[1] + np.linalg.det(np.diag(m[0], 1) + 1)

    like_python(measure, noise(2, 3, 3), np.zeros((5, 3)), rtol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_decompositions_of_awkward_matrices(dtype):
    @cp.kernel
    def decompose(m, values, frames):
        values[idx, 0], frames[idx, 0] = np.linalg.eigh(m[idx] + m[idx].T)
        frames[idx, 1], values[idx, 1], frames[idx, 2] = np.linalg.svd(m[idx])

    rng = np.random.default_rng(1)
    m = rng.normal(size=(400, 3, 3))
    m[:100] = rng.integers(-1, 2, (100, 3, 3))
    m[100:200] *= 10.0 ** rng.integers(-12, 1, (100, 1, 3))
    m[200:300] *= 10.0 ** rng.integers(-30, 30, (100, 1, 1))
    m = m.astype(dtype)
    values, frames = np.zeros((400, 2, 3), dtype), np.zeros((400, 3, 3, 3), dtype)
    decompose(400)(m, values, frames)
    q, u, vh = frames.astype(float).transpose(1, 0, 2, 3)
    w, s = values.astype(float).transpose(1, 0, 2)
    eps = 30 * np.finfo(dtype).eps
    allowed = eps * abs(m).max(axis=(1, 2), keepdims=True).astype(float)
    assert (abs(q * w[:, None] @ q.mT - (m + m.mT)) <= allowed).all()
    assert (abs(u * s[:, None] @ vh - m) <= allowed).all()
    assert abs(frames @ frames.mT - np.eye(3)).max() < eps
    assert (np.diff(w) >= 0).all() and (np.diff(s) <= 0).all() and (s >= 0).all()


def test_variables_that_meet(like_python):
    def walk(pos, n, out):
        total, p, best = 0, pos[0], None
        old, new = np.zeros(3), np.ones(3)
        for k in range(n):
            before = p
            p = p * 0.5 + pos[k]
            if p[0] > 0:
                total += p - before
                best = p
            new[:] = old + p
            old, new = new, old
        out[0], out[1], out[2] = total, p, old - new
        if best is not None:
            out[3] = best
        out[4] = (p, old + 1, new * 2)[n % 3]

    for n in (0, 1, 5):
        like_python(walk, noise(5, 3), n, np.zeros((5, 3)), rtol=CLOSE)


def test_a_change_shows_under_every_name(like_python):
    def share(pos, n, out):
        a, b = np.zeros(3), np.ones(3)
        either = a if n > 2 else b
        either += 5
        row = pos[0]
        if n == 1:
            row = row * 2
        row[1] = 9
        first = second = pos[1] + 1
        for k in range(n):
            first[k] = k
            first = second = first + second
        second *= 2
        kept = pos[2]
        if n == 3:
            kept = -kept
        pos[2] = 4
        m = np.eye(3)
        for line in m:
            line += a
        out[:] = a, b, row, first, kept, m.T[1]

    for n in range(4):
        like_python(share, noise(3, 3), n, np.zeros((6, 3)), rtol=CLOSE)


def test_a_row_or_a_small_array_under_one_name_is_not_restricted():
    """With `__restrict__`, NVRTC reads `kept` before the store, which only a GPU would show."""

    def share(pos, n, out):
        kept = -pos[2] if n == 3 else pos[2]
        pos[2] = 4
        out[:] = kept

    text = cp.compile(share).inspect(noise(3, 3), 2, np.zeros(3), threads=1).cuda
    assert "double* pos_" in text and "double* __restrict__ out_" in text


def test_reshaping_gives_a_view_or_a_copy_where_numpy_does(like_python):
    def flatten(t, out):
        copied, shared, strided = t[0].T.reshape(-1), t[:, :, 0].reshape(6), t[:, ::2].ravel()
        copied[1] = shared[1] = strided[1] = 9
        t[0] += 1
        out[:] = copied[:6], shared, strided[:6], t[1, :, 1:].reshape(3, 1, 2).ravel()

    like_python(flatten, noise(2, 3, 3), np.zeros((4, 6)))


def test_reshaping_a_result_that_numpy_has_in_another_order(like_python):
    def harmless(x, out):
        turned, straight, mixed, copied = x.T * 2, x * 2, x.T + x, x.T.copy()
        out[0] = turned.ravel() + (x.T * 2).reshape(-1)
        straight.ravel()[1] = mixed.reshape(-1)[2] = copied.ravel()[3] = 9
        turned[0, 1] = 7
        out[1] = (straight + mixed + copied + turned).reshape(-1)

    like_python(harmless, noise(3, 3), np.zeros((2, 9)))

    @cp.kernel(checked=False)
    def telling(x, which, out):
        turned, sorted_rows, like, picked, straight = x.T * 2, np.sort(x.T), np.zeros_like(x.T), x[:, [1, 0]], x + 1
        if which == 0:
            turned.ravel()[1] = 9
        if which == 1:
            (sorted_rows + 1)[0, 0] = sorted_rows.reshape(-1)[1] = 9
        if which == 2:
            flat = like.ravel()
            like[0, 1] = 9
            out[0, 0] = flat[1]
        if which == 3:
            picked.ravel()[1] = 9
        if which == 4:
            straight.ravel()[1] = 9
        out[:] = turned + sorted_rows + like + picked + straight

    x = noise(2, 2)
    for which, given in enumerate([x, x, x, x, cp.CudaArray(x).T]):
        with pytest.raises(ValueError, match="not in C order"):
            telling(1)(given, which, np.zeros((2, 2)))


def test_the_order_of_a_small_array_is_known_after_paths_meet():
    def doubled(x):
        return x * 2

    def meeting(x, which, out):
        chosen, carried, own, view = x * 2, x * 2, x + 1, x + 2
        if which == 1:
            chosen = x.T * 2
        for _ in range(which == 2):
            carried = carried.T * 2
        if which == 3:
            view = own.T
        returned = doubled(x.T if which == 4 else x)
        out[0] = (x.T * 3 if which == 0 else x * 3).ravel()
        chosen.ravel()[1] = carried.reshape(-1)[1] = view.ravel()[1] = returned.ravel()[1] = 9
        out[1] = (chosen + carried + view + returned).ravel()

    kernel, x, out, expected = cp.compile(meeting), noise(2, 2), np.zeros((2, 4)), np.zeros((2, 4))
    kernel(1)(x, 0, out)
    meeting(x, 0, expected)
    assert np.allclose(out, expected)
    for which in range(1, 5):
        with pytest.raises(ValueError, match="not in C order"):
            kernel(1)(x, which, out)

    @cp.kernel
    def renamed(x, which, out):
        turned = x.T * 2
        chosen = turned if which else x * 2
        chosen.ravel()[1] = 9
        out[0] = turned.ravel()

    renamed(1)(x, 0, out)
    assert np.allclose(out[0], (x.T * 2).ravel())
    with pytest.raises(ValueError, match="not in C order"):
        renamed(1)(x, 1, out)


def test_reshaping_a_strided_view_that_was_chosen_at_run_time(like_python):
    def chosen(x, first, out):
        own, turned, table = x * 2, x.T * 3, x + 1
        either = own if first else x.T[::-1]
        either.ravel()[1] = either.reshape(3, 3)[0, 2] = 9
        read = turned if first else x[::-1]
        read[0, 0] = 7
        part = table[:2, :2] if first else table[1:, 1:].T
        part.reshape(-1)[1] = part.reshape(2, 2, 1)[1, 1, 0] = 5
        column = (x + 2)[:, 1] if first else x[0] * 2
        column.reshape(3, 1)[1, 0] = 4
        out[:] = own.ravel(), read.reshape(-1), table.ravel(), turned.ravel() + column.sum()

    for first in True, False:
        like_python(chosen, noise(3, 3), first, np.zeros((4, 9)))


@pytest.mark.parametrize("checked", [True, False])
def test_a_store_through_ravel_is_numpys_or_raises(checked):
    def poke(a, depth):
        if depth > 0:
            poke(a, depth - 1)
        else:
            a.ravel()[1] = 9

    def store(x, long, which, out):
        column = x.copy()[:, 1] if which == 1 else x[0] * 2
        row = (x.T * 2)[0] if which == 2 else x[0] * 3
        unlike = x.T * 2 if which == 3 else x[:1] * 2
        passed = x.T * 4 if which == 4 else x * 4
        gaps = long[::2] if which == 5 else long[:]
        column.ravel()[1] = row.ravel()[1] = unlike.reshape(-1)[1] = gaps.ravel()[1] = 9
        poke(passed, which)
        out[:] = column[1], row[1], unlike[0, 1], passed[0, 1], gaps[1]

    kernel, out = cp.compile(store, checked=checked), np.zeros(5)
    kernel(1)(noise(2, 2), np.zeros(40), 0, out)
    assert out.tolist() == [9] * 5
    for which in range(1, 6):
        with pytest.raises(ValueError, match=r"take a `\.copy\(\)`"):
            kernel(1)(noise(2, 2), np.zeros(40), which, out)


def test_a_view_of_either_of_two_arguments_is_small(like_python):
    def pick(a, b, first, out):
        row = a[0] if first else b[1]
        out[:] = np.sort(row)

    like_python(pick, noise(2, 3), noise(40, 3), False, np.zeros(3))


def test_helpers_and_recursion(like_python):
    def scaled(v, n):
        if n == 0:
            return v * 1.0
        return scaled(v + 1, n - 1) * 0.5 + v

    def same(v):
        return v

    def calls(pos, n, out):
        out[0] = scaled(pos[0] - pos[1], n)
        v = pos[0].copy()
        same(v)[0] = 3
        out[1] = v + sum(p * p for p in pos) + sum([p for p in (v, 2 * v)])

    like_python(calls, noise(2, 3), 4, np.zeros((2, 3)), rtol=CLOSE)


def test_arrays_as_indices(like_python):
    def corners(pos, tet, out, counts):
        x = pos[tet]
        out[:4] = x - x[0]
        out[4] = pos[tet[:3], [2, 0, 1]] + pos[1, [2, 2, 0]] + pos[:3, tet[1:3] % 3].sum(axis=1)
        pos[tet[:2]] = x[2:]
        counts[tet] += np.arange(4)
        counts[tet] = counts[tet] * 2
        v = out[4]
        v[v < 0] = 0
        x[x[:, 0] > 0] *= 3
        out[5] = x.sum(axis=0)

    like_python(corners, noise(40, 3), np.array([7, -1, 3, 7]), np.zeros((6, 3)), np.ones(40, np.int64), rtol=CLOSE)


def test_slices_of_constant_width(like_python):
    def tail(x, i, out):
        out[0] = (x[i : i + 4] ** 2).sum()

    def window(x, i, out):
        w = x[3 * i : 3 * i + 3] * 2
        w[0] = 1
        out[:] = np.cross(w, x[-3:])

    like_python(tail, noise(30), 28, np.zeros(1), rtol=CLOSE)
    like_python(window, noise(30), 4, np.zeros(3), rtol=CLOSE)
    with pytest.raises(ValueError, match="has 1 of its 3 elements"):
        cp.compile(window)(1)(noise(31), 10, np.zeros(3))


def test_windows_can_be_flattened(like_python):
    def medians(image, points, i, out):
        out[0] = np.sort(image[i - 1 : i + 2, i : i + 3].ravel())[4]
        out[1] = np.sort(points[i - 1 : i + 2].reshape(-1))[4]

    like_python(medians, noise(30, 30), noise(30, 3), 7, np.zeros(2))


def test_fields_of_records(like_python):
    body = np.dtype([("x", np.float64, 3), ("turn", np.float64, (3, 3))])

    def move(bodies, out):
        b = bodies[0].copy()
        b["x"] += b["turn"].T @ b["x"]
        b["x"][:] = b["x"] * 2 - b["turn"][:, 1]
        bodies[1]["x"] -= b["x"] / np.linalg.norm(b["x"])
        out[:] = bodies["x"].sum(axis=0) + b["x"].max()

    like_python(move, noise(2, 12).round().view(body)[:, 0], np.zeros(3))


def test_updates_of_rows_lose_nothing():
    @cp.kernel
    def tally(step, added, written, largest, picked):
        v = step * (idx % 3)
        added[idx % 2] += v
        written[idx % 2] = v + written[idx % 2]
        largest[0] = np.maximum(largest[0], v)
        picked[np.array([idx % 2, 2])] -= v

    arrays = [np.zeros((3, 4)) for _ in range(4)]
    step = np.arange(4.0)
    tally(60_000)(step, *arrays)
    added, written, largest, picked = arrays
    assert (added[:2] == 30_000 * step).all() and (written == added).all() and (largest[0] == 2 * step).all()
    assert (picked == -30_000 * np.outer([1, 1, 2], step)).all()


def test_lists_whose_items_change(like_python):
    def count(k, out):
        flat, grid = [0, 0, 0], [[0.0] * 2 for _ in range(3)]
        for j in k:
            flat[j] += 1
            grid[j][j % 2] += 0.5
        flat[0], flat[2] = flat[2], flat[0]
        out[0], out[1:] = flat, np.array(grid).T

    like_python(count, [2, 2, -1, 1, 0, 2], np.zeros((3, 3)))


def test_printing_is_numpys(capsys):
    def show(m):
        print("m:", m * 2, (m > 0)[0], f"{m.astype(np.int32)[None]}!")

    m = np.array([[1.5, -20], [0, 3]])
    show(m)
    expected = capsys.readouterr().out
    cp.compile(show)(1)(m)
    assert capsys.readouterr().out == expected


@pytest.mark.nvrtc
def test_a_loop_fuses_its_sum_of_products_and_keeps_it_in_registers():
    @cp.kernel
    def pull(pos, mass, out):
        total = np.zeros(3)
        for j in range(len(pos)):
            total += (pos[j] - pos[idx]) * (mass[j] * mass[idx] + 1)
        out[idx] = total

    ptx = pull.inspect(np.zeros((50, 3)), np.zeros(50), np.zeros((50, 3)), threads=50).ptx
    assert "fma.rn.f64" in ptx and ".local" not in ptx


def test_only_small_extents_are_specialised_on():
    @cp.kernel
    def length(x, out):
        out[idx] = np.linalg.norm(x[idx] - 1)

    texts = [length.inspect(np.zeros((rows, n)), np.zeros(rows)).cuda for rows, n in [(5, 3), (6, 3), (5, 20), (5, 21)]]
    assert texts[0] == texts[1] != texts[2] == texts[3]
    assert "for (" not in texts[0].partition("__global__")[2]


def test_a_kernel_with_a_signature_waits_for_its_extents():
    def invert(a: cp.float64[:, :], out: cp.float64[:, :]):
        out[idx] = np.linalg.inv(a)[idx]

    out = np.zeros((2, 2))
    cp.compile(invert)(2)(np.diag([2.0, 4.0]), out)
    assert out.tolist() == [[0.5, 0], [0, 0.25]]


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (0, OverflowError, "300 is out of bounds for uint8"),
        (1, ValueError, "negative integer powers"),
        (2, np.linalg.LinAlgError, "not positive definite"),
        (3, IndexError, "index 9"),
        (4, TypeError, "no number but 0"),
        (5, np.linalg.LinAlgError, "Singular"),
    ],
)
def test_faults(case, error, words):
    def fail(case, byte, out):
        start = 1
        if case == 0:
            out[:] = byte + (300 + case)
        elif case == 1:
            out[:] = byte.astype(int) ** -case
        elif case == 2:
            out[:] = np.linalg.cholesky(-np.eye(2))[0]
        elif case == 3:
            out[:] = out[byte]
        elif case == 5:
            out[:] = np.linalg.inv(np.arange(1, 10).reshape(3, 3))[0, :2]
        if case != 4:
            start = out * 2
        out[:] = start

    with pytest.raises(error, match=words):
        cp.compile(fail)(1)(case, np.array([1, 9], np.uint8), np.zeros(2))


def test_nested_loops_over_tuples_are_not_multiplied(like_python):
    def by_tuples(a, out):
        for i in (-1, 0, 1):
            for j in (-1, 0, 1):
                for k in (-1, 0, 1):
                    out[0] += a[1 + i, 1 + j, 1 + k] * (i + 2 * j + 4 * k)

    def by_ranges(a, out):
        for i in range(-1, 2):
            for j in range(-1, 2):
                for k in range(-1, 2):
                    out[0] += a[1 + i, 1 + j, 1 + k] * (i + 2 * j + 4 * k)

    def needs_constants(a, out):
        for i in (-1, 0, 1):
            for j in (0, 1, 2):
                out[0] += 2**i * len(((1,), (1, 2), a)[j])

    arguments = noise(3, 3, 3), np.zeros(1)
    lines = [cp.compile(function).inspect(*arguments).cuda.count("\n") for function in (by_tuples, by_ranges)]
    assert lines[0] == lines[1]
    like_python(by_tuples, *arguments, rtol=CLOSE)
    like_python(needs_constants, *arguments)


def test_a_kernel_that_is_a_method():
    class Spring:
        def __init__(self, stiffness):
            self.stiffness = stiffness

        @cp.kernel
        def pull(self, x):
            x[idx] *= self.stiffness

    x = np.ones(2)
    Spring(3.0).pull(2)(x)
    Spring(5.0).pull[1, 2](x)
    Spring.pull(2)(Spring(2.0), x)
    assert x.tolist() == [30, 30]
    assert "pull" in Spring(1.0).pull.inspect(x).cuda


def test_slices_of_one_small_array_may_overlap_whatever_their_bounds(like_python):
    def overlap(x, m, n, out):
        k, best = n[0], np.full(6, np.inf)
        for distance in x:
            j = (best[:-1] < distance).sum()
            best[j + 1 :] = best[j:-1]
            best[j] = distance
        v, w, z = np.arange(6.0), np.ones(6), np.arange(6) * (1 + 2j)
        v[:k] = v[:k][::-1]
        w[1:k][w[: k - 1] > 0] = 0
        for shift in range(1, 3):
            z[shift:] += z[:-shift]
        a = m + 5 * np.eye(3)
        for i in range(2):
            a[i + 1 :, i:] -= a[i + 1 :, i : i + 1] / a[i, i] * a[i, i:]
        out[:] = best, v, w, z.imag, a[1:].ravel()

    like_python(overlap, noise(6), noise(3, 3), np.array([5]), np.zeros((5, 6)), rtol=CLOSE)


def test_a_comprehension_of_arrays_goes_with_other_arguments(like_python):
    def combine(m, n, out):
        out[0] = sum([m[i] * 2 for i in range(n[0])], np.ones(3))
        out[1] = min([m[i] * 2 for i in range(n[0])], key=lambda v: v[0])

    like_python(combine, noise(3, 3), np.array([3]), np.zeros((2, 3)), rtol=CLOSE)


def test_the_determinant_of_rows_that_are_alike():
    @cp.kernel
    def area(corners, out):
        out[0] = np.linalg.det(corners)

    corners = np.array([[10000.1, 20000.2, 1], [10000.6, 20000.3, 1], [10000.2, 20000.5, 1]], np.float32)
    area(1)(corners, out := np.zeros(1))
    assert out[0] == pytest.approx(np.linalg.det(corners), abs=0.005)
