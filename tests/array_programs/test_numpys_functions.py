"""NumPy's functions on device arrays. Each case is an expression that NumPy computes too."""

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs.routines import calls

RNG = np.random.default_rng(11)
HOST = {
    "v": RNG.normal(size=7),
    "m": RNG.normal(size=(3, 4)),
    "t": RNG.normal(size=(2, 3, 3)),
    "z": RNG.normal(size=5) + 1j * RNG.normal(size=5),
    "e": np.array([complex(0, np.nan), complex(0, np.inf), complex(np.inf, 0), 1 + 2j]),
    "f": RNG.normal(size=7).astype(np.float32),
    "k": np.array([3, 0, 2, 2, 6, 0, 2]),
    "g": np.array([[1, np.nan, -3, 2], [np.nan] * 4, [4, 0.5, np.nan, np.inf]]),
    "h": np.array([0, -0.0, 1, -2, 6e-8, 65504, np.inf, np.nan], np.float16),
    "r": np.array([(1, 2.5), (3, 4.5)], "i4, f8"),
}

JOINING = """
    xp.concatenate([m, m[:1]]), xp.concatenate((m, v, [1.5]), axis=None), xp.concatenate(t, -1), xp.concat([r, r])
    xp.concatenate([k, f]), xp.concatenate([v], dtype=np.float32), xp.append(v, 2), xp.stack([v[0, ...], v[1, ...]])
    xp.concatenate((f, 0.1), axis=None), xp.concatenate((-1, k.astype(np.int8)), axis=None)
    xp.concatenate([k + 2**60, k.astype(np.uint64)], out=xp.zeros_like(k, shape=14))
    xp.pad(v, 1, "mean", stat_length=1.6)
    xp.stack([m, m], 1), xp.vstack([v, v]), xp.hstack([m, m]), xp.hstack([v, 1.0]), xp.column_stack([m, m[:, 0]])
    xp.roll(m, 5), xp.roll(t, (1, -1), (2, 2)), xp.roll(t, 10**9, (0, 1)), xp.roll(m[:0], 1, 0)
    xp.tile(v, 2), xp.tile(m, (2, 1, 2)), xp.tile(t, 0), xp.repeat(m, 2), xp.repeat(m, [0, 3, 1], 0), v.repeat(k)
    *xp.meshgrid(v, k, m[0]), *xp.meshgrid(v, k, indexing="ij", sparse=True)
    xp.pad(m, 1), xp.pad(m, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))), xp.pad(m[:0], 1)
    *[xp.pad(m, (2, 9), mode) for mode in ("edge", "wrap", "reflect", "symmetric")], xp.pad(v[:1], 2, "reflect")
    xp.pad(v, 2, "maximum", stat_length=(2, 3)), xp.pad(k, 1, "mean"), xp.pad(v, (2, 3), "linear_ramp", end_values=5)
    xp.diag(v, -2), xp.diag(m, 1), xp.tril(m, -1), xp.triu(t, 1), xp.copy(m.T), xp.copy(v[::2])
"""
VIEWS = """
    xp.flip(t), xp.flip(t, (0, -1)), xp.moveaxis(t, (0, 1), (-1, 0)), t.swapaxes(0, 2), t.mT
    xp.permute_dims(t, (1, 0, 2))
    xp.expand_dims(m, (0, -1)), xp.squeeze(m[None], 0), xp.reshape(m, (2, -1), order="F"), xp.ravel(m), m.flatten("F")
    xp.broadcast_to(v, (2, 7)), *xp.broadcast_arrays(m, v[:3, None]), *xp.unstack(t, axis=1), xp.atleast_2d(v)
    t.diagonal(1, 2, 0), xp.diagonal(m, 9), *xp.split(m, 2, 1), *xp.split(v, [2, 9]), z.real, xp.imag(z[::-2]), v.imag
"""
ELEMENTWISE = """
    xp.round(v * 100, 1), xp.round(f * 100, -1), xp.round(v), xp.round(k * 5, -1), xp.round(z, 2), k.round(2), z.conj()
    xp.angle(z, True), xp.nan_to_num(g, nan=7), xp.clip(v, -1, None), xp.isclose(v, f), xp.spacing(v), xp.spacing(h)
    xp.nextafter(h, h[::-1]), xp.nextafter(h, -9), xp.subtract.outer(v, m), xp.maximum.accumulate(m, 1)
    xp.add(v, 1, out=xp.zeros_like(v), where=v > 0), xp.add.reduce(m, initial=2)
    xp.tanh(e), xp.tan(e), xp.arccosh(e), xp.sign(e)
    xp.diff(m, 2), xp.diff(v > 0), xp.diff(m, axis=0, prepend=0, append=m), xp.diff(v[:1])
    *xp.gradient(m), xp.gradient(k, 0.5, edge_order=2), xp.gradient(f, 2), xp.gradient(m, [0, 1, 3.5], axis=0)
    xp.gradient(v, xp.cumsum(abs(v)), edge_order=2)
    xp.gradient(v, np.int32(10**5), edge_order=2), xp.gradient(v, np.uint8(2))
    xp.gradient(f * 1e-25, np.float32(1e-25), edge_order=2), xp.gradient(v * 1e200, 1e200, edge_order=2)
"""
SUMMARIES = """
    xp.var(m), xp.std(m, 0, ddof=1, keepdims=True), f.std(), k.var(), xp.var(z), xp.var(v, where=v > 0)
    xp.var(v, ddof=7)
    xp.var(f + 1e4, mean=np.array([10000.0004])), xp.var(f, mean=0.5), xp.nanvar(f + 1e4, mean=np.array([1e4 + 4e-4]))
    xp.nanvar(k, ddof=7)
    xp.var(xp.concatenate([k, -k]) + 2**30, dtype=np.float32)
    xp.std(m, axis=0, mean=m[:1]), xp.var(v[:0]), xp.ptp(m, 0), xp.count_nonzero(m[:, :2] > 0, 1)
    xp.nansum(g, 1), xp.nanmean(g, 1), xp.nanmin(g, 1), xp.nanmax(g, 1), xp.nanstd(g, 1), xp.nanmax(k), xp.nanmean(f)
    xp.sum(v, where=k > 2, initial=1), xp.max(m[:0], 0, initial=3), xp.min(v, where=v > 9, initial=5)
    xp.all(v, where=v > 0)
    xp.cumprod(v), m.cumprod(0), xp.cumsum(k > 0), xp.cumulative_prod(m, axis=1, include_initial=True)
    xp.median(m), xp.median(t, (0, 2), keepdims=True), xp.median(g, 0), xp.median(k), xp.median(f), xp.median(m[:0], 0)
    xp.quantile(m, [[0, 0.3], [1, 0.5]], 1), xp.percentile(f, 30), xp.quantile(g, 0.5, 0), xp.quantile(k, 1)
    *[xp.quantile(v[:4], np.arange(9) / 8, method=method) for method in METHODS]
    *[xp.quantile(xp.append(v, m[0]), np.float32([0.1, 0.3, 0.7]), method=method) for method in ("lower", "higher")]
    xp.quantile(g[2, 1::2], [0, 1]), xp.quantile(g[2, 1::2], 0.1, method="hazen")
    xp.quantile(g[2, 1::2], 0.3, method="averaged_inverted_cdf")
    xp.quantile(g, [0, 0.5, 1], 1, method="inverted_cdf", weights=[0, 1, 2, 1])
    xp.percentile(k, 40, method="inverted_cdf", weights=abs(v)), *xp.histogram(v, "auto"), *xp.histogram(k, "fd")
    xp.average(m, 0, v[:3]), *xp.average(v, weights=k, returned=True), xp.cov(m), xp.cov(v, f, bias=True), xp.cov(z)
    xp.cov(m.T, rowvar=False, fweights=[1, 2, 1, 3], aweights=abs(m[0])), xp.corrcoef(m)
"""
METHODS = """lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation hazen weibull
    interpolated_inverted_cdf median_unbiased normal_unbiased""".split()
PICKING = """
    xp.take(m, k), m.take([[-1], [0]], 1), xp.take(v, k * 3, mode="wrap"), xp.take(v, k - 2, mode="clip")
    xp.take(v, [])
    v[k[:0] > 0], xp.take(r, [1, 1]), xp.take_along_axis(m, k[None, :4], 1), xp.take_along_axis(m, k, None)
    *xp.nonzero(t > 0), *k.nonzero(), xp.argwhere(m > 0), xp.flatnonzero(m > 9), *xp.unravel_index(k, (2, 2, 3), "F")
    xp.bincount(k, minlength=9), xp.bincount(k, f), xp.bincount(k[:0]), xp.digitize(v, [1, 0, -1], True)
    *xp.histogram(v), *xp.histogram(k, 3, density=True), *xp.histogram(f, 4, (-1, 1), weights=k)
    *xp.histogram(v[:0], 2)
    *xp.histogram(g, [-3, 0, 2, 2, 4]), *xp.histogram(xp.cumsum(k * 0 + 1) / 10, 6, (0.1, 0.7))
    xp.interp(g, [-1, 0.5, 2], v[:3]), xp.interp(v, [0, 1], z[:2], -5, 5j), xp.interp(v * 4, k[:3], v[:3], period=2.5)
"""
CONTRACTIONS = """
    xp.dot(m, v[:4]), m.dot(2), xp.inner(t, t), xp.vdot(z, z), xp.outer(m, v), xp.kron(m, v), xp.trace(t, 0, 1, 2)
    xp.tensordot(t, m, (1, 0)), xp.tensordot(t, t[0]), xp.tensordot(v, v, 0), xp.vecdot(m, m[:, :1], axis=0)
    xp.cross(t, v[:3]), xp.cross(m, m[::-1], axis=0)
    xp.einsum("ij,jk", t[0], m), xp.einsum("...ii->...i", t), xp.einsum("ji", m), xp.einsum("i,i", k, k)
    xp.einsum("bij,bkj,kl->lbi", t, t, m), xp.einsum("ij,ij->j", m, m[:1]), xp.einsum("i,j->ji", v, v[:2])
    xp.einsum(t, [..., 0, 1], m, [1, 2], [2, ...]), xp.einsum(",ij->", 2.0, m)
"""
SETS = """
    *xp.unique(k, True, True, True), xp.unique(g), *xp.unique_counts(g), *xp.unique(g, return_inverse=True)
    xp.unique(k[:0])
    *xp.unique(k[:6].reshape(2, 3) % 2, True, True, True, axis=1), xp.unique(xp.round(z)), xp.lexsort((v, k))
    xp.searchsorted(xp.sort(g, None), g), xp.searchsorted(k, [2, 2.5], "right", xp.argsort(k))
    xp.searchsorted(v[:0], 1)
    xp.searchsorted(xp.sort(z), z), xp.isin(k, [2, 6]), xp.isin(g, g[0], invert=True), xp.isin(k, [])
    xp.isin(k + 2**62, np.array([2**62 + 2], np.uint64))
"""
CASES = [
    line.strip()
    for group in (JOINING, VIEWS, ELEMENTWISE, SUMMARIES, PICKING, CONTRACTIONS, SETS)
    for line in group.strip().splitlines()
]


def check(case):
    def run(xp, convert):
        arrays = {name: convert(value) for name, value in HOST.items()}
        return eval(f"[{case}]", {"xp": xp, "np": np, "METHODS": METHODS, **arrays})

    expected = run(np, np.copy)
    for xp in (cp, np):
        for place, (result, wanted) in enumerate(zip(run(xp, cp.CudaArray), expected, strict=True)):
            assert isinstance(result, cp.CudaArray), place
            wanted, options = np.asarray(wanted), {"strict": True, "err_msg": f"result {place}"}
            if wanted.dtype.kind in "fc" and wanted.itemsize > 2:
                tolerance = 50 * np.finfo(wanted.dtype).eps
                np.testing.assert_allclose(result.toHost(), wanted, tolerance, tolerance, **options)
            else:
                np.testing.assert_array_equal(result.toHost(), wanted, **options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")  # NumPy's own.
@pytest.mark.parametrize("case", CASES, ids=lambda case: case[:30])
def test_as_numpy(case):
    check(case)


def test_large_arrays_are_moved_by_kernels(monkeypatch):
    monkeypatch.setattr(calls, "_LARGE_BYTES", 0)
    check("xp.concatenate([m, m], 1), xp.pad(m, 1, constant_values=2), xp.concatenate([k, v]), xp.concat([r, r])")


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        ("cp.concatenate([m, v])", ValueError, "must be the same but for"),
        ("cp.concatenate([v], dtype=int)", TypeError, "cannot cast"),
        ("cp.stack([v], out=cp.zeros((1, 7), np.float32), casting='safe')", TypeError, "cannot cast"),
        ("cp.concatenate([k.astype(np.uint8), 300], axis=None)", OverflowError, "300"),
        ("cp.stack([])", ValueError, "at least one"),
        ("cp.repeat(v, k - 1)", ValueError, "negative"),
        ("cp.pad(v, -1)", ValueError, "negative"),
        ("cp.pad(v, 1, 'edge', constant_values=1)", ValueError, "does not go with"),
        ("cp.pad(v, 1, 'mean', stat_length=-1)", ValueError, "negative"),
        ("cp.take(v, k + 1)", IndexError, "7"),
        ("cp.take(v, v)", TypeError, "must be integers"),
        ("cp.unravel_index(k - 1, (2, 4))", ValueError, "out of bounds"),
        ("cp.bincount(k - 1)", ValueError, "negative"),
        ("cp.histogram(g)", ValueError, "not finite"),
        ("cp.quantile(v, 2)", ValueError, "range"),
        ("cp.min(v, where=v > 0)", ValueError, "needs `initial=`"),
        ("cp.min(k, where=k > 2, initial=np.float64('inf'))", OverflowError, "infinity"),
        ("cp.min(k.astype(np.int32), initial=np.int64(2**40))", OverflowError, "int32"),
        ("cp.std(k, dtype=int)", TypeError, "drop `dtype=`"),
        ("cp.einsum('ij,jk', m, m)", ValueError, "labelled j differ"),
        ("cp.reshape(m.T, 12, copy=False)", ValueError, "no view"),
        ("cp.broadcast_to(v, (2, 7)).fill(0)", ValueError, "read-only"),
        ("cp.sort(r)", TypeError, "records"),
        ("cp.sum(np.ma.masked_less([1, -1], 0))", TypeError, "masked"),
        ("cp.add.at(k, k, 0.5)", TypeError, "cannot cast"),
        ("cp.add.at(v, k + 1, 1)", IndexError, "7"),
        ("np.sort(v, order='x')", TypeError, "`np.sort` with `order=`"),
        ("np.polyfit(v, v, 1)", TypeError, "toHost"),
        ("np.linalg.outer(v, v)", TypeError, "np.linalg.outer"),
    ],
)
def test_mistakes(case, error, words):
    with pytest.raises(error, match=words):
        eval(case, {"np": np, "cp": cp, **{name: cp.CudaArray(value) for name, value in HOST.items()}})


@pytest.mark.parametrize("name", ["add", "minimum", "maximum"])
def test_at_updates_as_often_as_an_element_is_picked(name):
    rows, values = RNG.integers(-3, 3, 500), RNG.integers(-99, 99, (500, 4)).astype(float)
    values[7, 1] = np.nan

    def program(xp, m, k):
        ufunc = getattr(xp, name)
        ufunc.at(m, xp.asarray(rows), xp.asarray(values))
        ufunc.at(m, (1, slice(2)), -200)
        ufunc.at(k, k, k)
        return m, k

    given = HOST["m"].round(), HOST["k"].astype(np.int8)
    with np.errstate(invalid="ignore"):
        expected = program(np, *map(np.copy, given))
    for result, wanted in zip(program(cp, *map(cp.CudaArray, given)), expected):
        np.testing.assert_array_equal(result.toHost(), wanted, strict=True)


def test_the_count_of_an_average_is_a_scalar():
    count = kept = cp.average([1.0, 2.0], returned=True)[1]
    count += 1
    assert kept == 2


def test_fortran_order_is_kept_where_numpy_keeps_it():
    def program(xp, c, v):
        f = c.T
        updated = f.copy("K")
        updated += f
        kept = f + f, 2 * f, f - v[:3], xp.where(f > 0, f, f), f.astype(np.float32), xp.copy(f), *xp.modf(f), updated
        asked = c.astype(float, "F"), f.astype(float, "C"), c.copy("F"), xp.array(c, order="F"), xp.array(f, order="C")
        return *kept, *asked, f[::2] + f[::2], f + f.copy(), xp.array(f), xp.eye(2, 3, 1, order="F"), xp.tril(f)

    given = HOST["m"], HOST["v"]
    for place, (result, wanted) in enumerate(zip(program(cp, *map(cp.CudaArray, given)), program(np, *given))):
        np.testing.assert_array_equal(result.toHost(), wanted, strict=True)
        assert result.strides == wanted.strides, place


def test_changes_in_place_and_out():
    z, out = cp.zeros(3, complex), cp.zeros(3)
    cp.fill(out, 7)
    assert cp.flatten(out[None]).toList() == [7] * 3
    z.fill(1 + 2j)
    z.imag = [3, 1, 2]
    z.imag.sort()
    assert z.toList() == [1 + 1j, 1 + 2j, 1 + 3j]
    assert cp.cumsum(z.imag, 0, None, out) is out and out.toList() == [1, 3, 6]
    assert cp.sqrt(z.real, out) is out and out.toList() == [1, 1, 1]


def test_in_a_fused_function():
    def standardise(x, counts):
        x = (x - cp.mean(x)) / x.std()
        ordered = cp.concatenate([cp.sort(cp.exp(x)), x[:1]])
        cp.add.at(counts, cp.argsort(x)[:2], 1)
        x.sort()
        cp.fill(x[:2], 3)
        return np.diff(ordered) + x.real.round(1), cp.array(x)

    counts = [cp.zeros(7, int) for _ in range(2)]
    results = [f(cp.CudaArray(HOST["v"]), each) for f, each in zip((standardise, cp.fuse(standardise)), counts)]
    for plain, fused in zip(*results):
        np.testing.assert_allclose(fused.toHost(), plain.toHost())
    assert counts[0].toList() == counts[1].toList() and counts[0].sum() == 2
    with pytest.raises(cp.CompileError, match="on the host"):
        cp.fuse(standardise)(HOST["v"], np.zeros(7, int))


def test_saving(tmp_path):
    m = cp.CudaArray(HOST["m"])
    np.save(tmp_path / "m.npy", m[::-1])
    np.savez_compressed(tmp_path / "both.npz", m, named=HOST["k"])
    assert np.load(tmp_path / "m.npy").tolist() == HOST["m"][::-1].tolist()
    with np.load(tmp_path / "both.npz") as both:
        assert (both["arr_0"].tolist(), both["named"].tolist()) == (HOST["m"].tolist(), HOST["k"].tolist())
