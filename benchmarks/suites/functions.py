"""Milliseconds for NumPy's functions on device arrays beside CuPy's, from call to result."""

import types

import numpy as np

import cudapy as cp
from harness import host

SAMPLES = 10_007


def inputs(quick):
    """For each name in the expressions, what makes its array of a generator."""
    large, count, side, rows, few = (200, 144, 12, 8, 10) if quick else (2**26, 2**24, 2**12, 2**10, 2**10)
    return {
        "ints": lambda rng: rng.integers(-(2**31), 2**31, large, np.int32),
        "floats": lambda rng: rng.standard_normal(large, np.float32),
        "v": lambda rng: rng.standard_normal(count, np.float32),
        "w": lambda rng: rng.random(count, np.float32),
        "doubles": lambda rng: rng.random(count),
        "z": lambda rng: rng.standard_normal(2 * count, np.float32).view(np.complex64),
        "m": lambda rng: rng.standard_normal((side, side), np.float32),
        "zm": lambda rng: rng.standard_normal((side, 2 * side), np.float32).view(np.complex64),
        "points": lambda rng: rng.standard_normal((count // 4, 3), np.float32),
        "blocks": lambda rng: rng.standard_normal((side, 16, 16), np.float32),
        "places": lambda rng: rng.integers(count, size=count),
        "columns": lambda rng: rng.integers(side, size=(side, side)),
        "bins": lambda rng: rng.integers(few, size=count),
        "totals": lambda rng: cp.zeros(few, np.float32),
        "grid": lambda rng: cp.linspace(0, 1, few),
        "square": lambda rng: rng.standard_normal((rows, rows)) / rows + cp.eye(rows),
    }


SORTS = {
    "sort_int32": "xp.sort(ints)",
    "sort_float32": "xp.sort(floats)",
    "argsort_int32": "xp.argsort(ints)",
    "argsort_float32": "xp.argsort(floats)",
}
RANDOM = {
    "normal": "random.standard_normal(len(floats))",
    "normal_float32": "random.standard_normal(len(floats), dtype=xp.float32)",
    "uniform": "random.uniform(2, 3, len(floats))",
    "integers": "random.integers(0, 1000, len(v))",
    "permutation": "random.permutation(len(v))",
}
OTHERS = {
    "fft": "xp.fft.fft(z)",
    "ifft_rows": "xp.fft.ifft(zm)",
    "fft_columns": "xp.fft.fft(zm, axis=0)",
    "fft2": "xp.fft.fft2(zm)",
    "rfft2": "xp.fft.rfft2(m)",
    "irfft": "xp.fft.irfft(xp.fft.rfft(v))",
    "irfft2": "xp.fft.irfft2(xp.fft.rfft2(m))",
    "sort_rows": "xp.sort(m)",
    "sort_short_rows": "xp.sort(blocks)",
    "lexsort": "xp.lexsort(xp.stack([places, bins]))",
    "unique": "xp.unique(places)",
    "searchsorted": "xp.searchsorted(grid, doubles)",
    "median": "xp.median(v)",
    "quantile": "xp.quantile(doubles, 0.3)",
    "concatenate": "xp.concatenate([m, m], axis=1)",
    "stack": "xp.stack([floats, floats])",
    "roll": "xp.roll(m, (3, 5), (0, 1))",
    "pad": "xp.pad(m, 2)",
    "pad_wrap": "xp.pad(m, 2, 'wrap')",
    "tile": "xp.tile(v, 4)",
    "repeat": "xp.repeat(v, 4)",
    "meshgrid": "xp.meshgrid(m[0], m[1])[1]",
    "flatten": "m.T.flatten()",
    "eye": "xp.eye(len(m))",
    "tril": "xp.tril(m)",
    "diff": "xp.diff(floats)",
    "gradient": "xp.gradient(m)[1]",
    "round": "xp.round(floats, 2)",
    "std": "xp.std(doubles)",
    "var_columns": "xp.var(m, axis=0)",
    "nansum": "xp.nansum(doubles)",
    "nanmean": "xp.nanmean(doubles)",
    "nanmax": "xp.nanmax(floats)",
    "cumprod": "xp.cumprod(doubles)",
    "cumsum_rows": "xp.cumsum(m, axis=1)",
    "cumsum_columns": "xp.cumsum(m, axis=0)",
    "count_nonzero": "xp.count_nonzero(ints)",
    "nonzero": "xp.nonzero(m > 1)[1]",
    "take": "xp.take(v, places)",
    "take_along_axis": "xp.take_along_axis(m, columns, 1)",
    "unravel_index": "xp.unravel_index(places, m.shape)[0]",
    "bincount": "xp.bincount(bins)",
    "histogram": "xp.histogram(doubles, 256, (0, 1))[0]",
    "add_at": "(totals.fill(0), xp.add.at(totals, bins, w), totals)[-1]",
    "interp": "xp.interp(doubles, grid, grid[::-1].copy())",
    "outer": "xp.outer(m[0], m[1])",
    "einsum_product": "xp.einsum('ij,kj->ik', m, m)",
    "einsum_batch": "xp.einsum('bij,bj->bi', blocks, blocks[:, 0])",
    "cross": "xp.cross(points, points[::-1])",
    "cov": "xp.cov(m)",
    "norm": "xp.linalg.norm(m, axis=1)",
    "det": "xp.linalg.det(square)",
    "cholesky": "xp.linalg.cholesky(square)",
    "eigh": "xp.linalg.eigh(square)[0]",
    "svd": "xp.linalg.svd(square)[1]",
    "svd_batch": "xp.linalg.svd(blocks)[1]",
}
ITEMS = SORTS | RANDOM | OTHERS


def samples(array):
    flat = array.reshape(-1)[:: max(array.size // SAMPLES, 1) | 1]
    return flat if isinstance(flat, np.ndarray | np.generic) else flat.get()


def check(name, result, expected):
    host.require(result.shape == expected.shape, "the shape differs from the reference's")
    ours, theirs = samples(result), samples(expected)
    if name in RANDOM:
        error = max(abs(ours.mean() - theirs.mean()), abs(ours.std() - theirs.std()))
        host.require(error < 8 * theirs.std() / theirs.size**0.5, "the distribution differs from the reference's")
    else:
        host.require_close(ours, theirs, 0, 0 if name in SORTS or ours.dtype.kind == "i" else 1e-4 * abs(theirs).max())


def peers_generator(library):
    """CuPy's module-level functions are cuRAND's, and quicker than its `Generator`."""
    if library is np:
        return np.random.default_rng(0)
    names = "standard_normal", "uniform", "permutation"
    return types.SimpleNamespace(integers=library.random.randint, **{n: getattr(library.random, n) for n in names})


def measure(name, options):
    code, rng = compile(ITEMS[name], name, "eval"), cp.random.default_rng(0)
    arrays = {key: make(rng) for key, make in inputs(options.quick).items() if key in code.co_names}
    ours = {"xp": cp, "random": rng, **arrays}
    if options.quick:
        theirs = {"xp": np, "random": peers_generator(np), **{key: each.toHost() for key, each in arrays.items()}}
        check(name, eval(code, ours), np.asarray(eval(code, theirs)))
        return {"cudapy": 1000 * host.seconds(lambda: eval(code, ours).toHost())}
    import cupy

    from harness import gpu

    theirs = {"xp": cupy, "random": peers_generator(cupy), **{k: gpu.as_cupy(v).copy() for k, v in arrays.items()}}
    check(name, eval(code, ours), eval(code, theirs))
    record = {
        system: gpu.time_ms({system: lambda names=names: eval(code, names)})[0]
        for system, names in {"cudapy": ours, "cupy": theirs}.items()
    }
    cupy.get_default_memory_pool().free_all_blocks()
    return record | {"cudapy/cupy": record["cudapy"] / record["cupy"]}
