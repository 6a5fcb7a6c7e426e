"""Factorisations, determinants and norms against NumPy's."""

import numpy as np
import pytest

import cudapy as cp

# Alone, in a batch of small ones (which the stand-in finds too hard if there are three), and in one of large ones.
BATCHES = [((), 4), ((2, 1), 4), ((3,), 3), ((2,), 33)]
KINDS = pytest.mark.parametrize("dtype", [np.float32, np.complex128])


def random(dtype, *shape):
    real, imaginary = np.random.default_rng([*shape, 3]).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def close(result, expected):
    result, expected = np.asarray(result), np.asarray(expected)
    tolerance = 2000 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(result, expected, tolerance, tolerance * abs(expected).max(initial=1), strict=True)


def has_orthonormal_columns(q):
    close(adjoint(q) @ q, np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), (*q.shape[:-2], *q.shape[-1:] * 2)))


@KINDS
def test_cholesky_and_eigh_read_one_triangle(backend, dtype):
    for batch, n in BATCHES:
        m = random(dtype, *batch, n, 2 * n)
        whole = m @ adjoint(m)
        for upper in (False, True):
            a = cp.CudaArray((np.triu if upper else np.tril)(whole))
            close(np.linalg.cholesky(a, upper=upper), np.linalg.cholesky(whole, upper=upper))
            values, vectors = map(np.asarray, np.linalg.eigh(a, "LU"[upper]))
            close(values, np.linalg.eigvalsh(whole))
            close(vectors * values[..., None, :] @ adjoint(vectors), whole)
            close(cp.linalg.eigvalsh(a, "LU"[upper]), values)
    with pytest.raises(cp.linalg.LinAlgError, match="positive definite"):
        cp.linalg.cholesky(-whole)


@KINDS
def test_svd_and_qr(backend, dtype):
    for batch, n in BATCHES:
        for shape in ((n, n + 2), (n + 2, n)):
            m = random(dtype, *batch, *shape)
            a = cp.CudaArray(m)
            close(cp.linalg.svdvals(a), np.linalg.svdvals(m))
            for full in (False, True):
                u, s, vh = map(np.asarray, np.linalg.svd(a, full))
                q, r = map(np.asarray, np.linalg.qr(a, "complete" if full else "reduced"))
                expected = *np.linalg.svd(m, full), *np.linalg.qr(m, "complete" if full else "reduced")
                assert [each.shape for each in (u, s, vh, q, r)] == [each.shape for each in expected]
                close(u[..., :n] * s[..., None, :] @ vh[..., :n, :], m)
                close(q @ np.triu(r), m)
                assert not np.tril(r, -1).any()
                for each in (u, adjoint(vh), q):
                    has_orthonormal_columns(each)
            np.testing.assert_array_equal(a.toHost(), m)


def test_the_svd_of_deficient_matrices_is_orthonormal(backend):
    u, s, vh = map(np.asarray, cp.linalg.svd(np.stack([np.ones((4, 3)), np.zeros((4, 3))]).astype(np.float32)))
    close(s, np.float32([[12**0.5, 0, 0], [0, 0, 0]]))
    has_orthonormal_columns(u)
    has_orthonormal_columns(vh)


@KINDS
def test_determinants(backend, dtype):
    for batch, n in BATCHES[:3]:
        m = random(dtype, *batch, n, n)
        close(np.linalg.det(cp.CudaArray(m)), np.linalg.det(m))
        for result, expected in zip(cp.linalg.slogdet(m), np.linalg.slogdet(m)):
            close(result, expected)
    close(cp.linalg.det(np.diag(np.array([1e30, 1e30, 1e-30, 1e-30], dtype))), dtype(1))
    sign, logarithm = cp.linalg.slogdet(np.array([[1, 2], [0, 0]], dtype))
    assert (sign.item(), logarithm.item(), cp.linalg.det(np.zeros((2, 2), dtype)).item()) == (0, -np.inf, 0)


def test_empty_matrices_and_batches():
    for name, shapes in {"det cholesky eigh": [(0, 0), (0, 2, 2), (2, 0, 0)], "svd qr": [(3, 0), (0, 2, 3)]}.items():
        for each, shape in ((each, shape) for each in name.split() for shape in shapes):
            found, expected = (getattr(xp.linalg, each)(xp.zeros(shape, np.float32)) for xp in (cp, np))
            for pair in zip(found, expected) if isinstance(found, tuple) else [(found, expected)]:
                close(*pair)


def test_norms():
    m, z = random(np.float64, 3, 4), random(np.complex64, 5)
    a = cp.CudaArray(m)
    for order in (None, "nuc", 2, -2, 1, -np.inf):
        close(np.linalg.norm(a, order), np.linalg.norm(m, order))
    for order in (None, 0, 1, 3, np.inf):
        close(np.linalg.norm(a, order, 1, True), np.linalg.norm(m, order, 1, True))
    close(cp.linalg.matrix_norm(a[None], ord=2, keepdims=True), np.linalg.matrix_norm(m[None], ord=2, keepdims=True))
    close(cp.linalg.norm(z), np.linalg.norm(z))
    assert float(cp.linalg.norm([3, 4])) == 5


def test_mistakes():
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        cp.linalg.eigh(cp.zeros((2, 3)))
    with pytest.raises(ValueError, match="order of a matrix norm"):
        cp.linalg.norm(cp.zeros((2, 3)), 3)
    with pytest.raises(AttributeError, match=r"np\.linalg\.eig` on the host"):
        cp.linalg.eig


@pytest.mark.parametrize(("rows", "inner"), [((), 5), ((), 1000), ((20,), 300), ((2, 20), 7)])
def test_products_can_be_recorded_in_a_graph(rows, inner):
    m, v = random(np.float64, *rows, inner), random(np.float64, inner)
    a, r = cp.CudaArray(m), cp.zeros(inner)
    with cp.Graph() as graph:
        product, square = a @ r, cp.dot(r, r)
    for scale in (1, 2):
        r[...] = scale * v
        graph.launch()
        close(product, m @ v * scale)
        close(square, v @ v * scale**2)


def test_the_determinant_with_an_infinite_pivot(backend):
    assert float(cp.linalg.det(cp.array(np.diag([2.0, 3.0, 1.0, -np.inf])))) == -np.inf


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_a_batch_of_tiny_or_huge_matrices(backend, scale):
    m = random(np.float32, 3, 5, 5)
    m += adjoint(m)
    for function in np.linalg.eigvalsh, np.linalg.svdvals:
        close(np.asarray(function(cp.array(m * np.float32(scale)))) / np.float32(scale), function(m))
