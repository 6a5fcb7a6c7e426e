"""Random arrays that exist alike on the host and on the device, and a strict comparison of results."""

import numpy as np

import cudapy as cp

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]


def pick(rng, items):
    return items[rng.integers(len(items))]


def values_of(rng, dtype, shape, special=True):
    """Small numbers, and if `special` some from the edges of the type."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = np.asarray(rng.integers(max(limits.min, -9), 10, shape, dtype))
        edges = [limits.min, limits.max, limits.max // 2 + 1, 0, 64]
    else:
        values = rng.normal(0, 3, shape) + (1j * rng.normal(0, 3, shape) if dtype.kind == "c" else 0)
        values = np.array(values, dtype)
        edges = [0, 1, -1] if dtype.kind == "c" else [0, -0.0, 1, -1, 2, np.inf, -np.inf, np.nan]
    chosen = np.asarray(rng.random(shape) < (0.3 if special else 0))
    values[chosen] = rng.choice(np.array(edges, dtype), chosen.sum())
    return values


def pair_of(rng, dtype, shape, special=True):
    """The same view, perhaps reversed, stepped or transposed, of a host array and of its copy on the device."""
    strided = rng.random() < 0.5
    order = rng.permutation(len(shape)) if strided else np.arange(len(shape))
    steps = [pick(rng, [1, -1, 2]) if strided else 1 for _ in shape]
    base = values_of(rng, dtype, [shape[axis] * abs(step) for axis, step in zip(order, steps)], special)
    key = (*(slice(None, None, step) for step in steps), ...)
    return tuple(array[key].transpose(np.argsort(order).tolist()) for array in (base, cp.CudaArray(base)))


def assert_same(result, expected, ulps=0):
    if isinstance(expected, tuple):
        assert isinstance(result, tuple) and len(result) == len(expected)
        for pair in zip(result, expected):
            assert_same(*pair, ulps)
        return
    assert isinstance(result, cp.CudaArray)
    result, expected = result.toHost(), np.asarray(expected)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if ulps and expected.dtype.kind in "fc":
        tolerance = ulps * float(np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(result, expected, tolerance, tolerance)
    else:
        np.testing.assert_array_equal(result, expected)


def check(function, *pairs, ulps=0):
    """Each argument is a host and a device value. Where NumPy raises an error, so must cudapy."""
    try:
        with np.errstate(all="ignore"):
            expected = function(*(host for host, _ in pairs))
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        kind = next(k for k in (TypeError, ValueError, OverflowError, IndexError) if isinstance(error, k))
        with np.testing.assert_raises(kind):
            function(*(device for _, device in pairs))
    else:
        assert_same(function(*(device for _, device in pairs)), expected, ulps)


def both(values):
    return np.asarray(values), cp.CudaArray(np.asarray(values))
