"""NumPy inside a kernel."""

import numpy as np
import pytest

import cudapy as cp
from slopes import check_slopes, launched, numbers, score


def test_arithmetic_reductions_and_changes_in_place():
    @cp.kernel
    def mix(m, keys, out):
        a, v = m[idx].copy(), np.array([m[idx, 0, 0], 2.0, m[idx, 1, 2]])
        a[keys[idx]] *= np.sort(v)
        total = 0
        for k in range(keys[idx] + 1):
            total = total + np.tanh(a[k] - v) * np.cross(v, a.T[k])
            v = np.roll(v, 1) / np.linalg.norm(v)
        out[idx] = total + a.max(axis=0) * a.std(axis=1) + np.where(v > 0.5, v, -v) @ np.outer(v, a.prod(0).clip(0, 2))
        out[keys[idx] + 3] += m[keys][:, 0].mean(axis=0) * np.trace(a)

    check_slopes(lambda m: launched(mix, 3, 6, 3)(m, cp.CudaArray([2, 0, 2])), numbers(3, 3, 3))


def test_views_of_any_length():
    @cp.kernel
    def soften(x, w, out):
        e = np.exp(x[idx] - x[idx].max())
        out[idx] = e / e.sum() + np.linalg.norm(x[idx]) * (x[idx] @ w) + x[idx].var()
        x[idx] *= w
        out[idx] -= x[idx]

    check_slopes(launched(soften, 2, 2, 70), numbers(2, 70), numbers(70))


def test_systems_and_the_determinant_of_a_singular_matrix():
    @cp.kernel
    def factor(m, out):
        a = m[idx, :3, :3] + 2 * np.eye(3)
        out[idx] = np.linalg.inv(a) + np.linalg.cholesky(a) * np.linalg.solve(a[::-1], m[idx, 3, 1:]) + np.linalg.det(a)
        out[idx, 0, 0] += np.linalg.det(m[idx])

    m = numbers(3, 4, 4)
    m[1, :, 0], m[2, 2:, :3] = 0, 0
    check_slopes(launched(factor, 3, 3, 3, 3), m)


@pytest.mark.parametrize("n", [2, pytest.param(3, marks=pytest.mark.gpu)])
def test_eigh_and_svd_also_of_a_matrix_that_needs_no_turn(n):
    @cp.kernel
    def rebuild(m, out):
        values, vectors = np.linalg.eigh(m[idx])
        u, sizes, vh = np.linalg.svd(m[idx])
        out[idx] = vectors * np.exp(values) @ vectors.T + u * np.sqrt(sizes) @ vh + u * u + vh * vh

    check_slopes(launched(rebuild, 2, 2, n, n), np.array([numbers(n, n), np.diag([2.0, -3, 1][:n])]))


def test_equal_singular_values_are_refused_only_beside_their_vectors():
    @cp.kernel
    def rotate(m, out):
        r = m[idx].copy()
        for _ in range(8):
            r = (r + np.linalg.inv(r).T) / 2
        out[idx] = r * np.linalg.svd(m[idx])[1].sum()

    @cp.kernel(checked=False)
    def stretch(m, out):
        u, _, vh = np.linalg.svd(m[idx])
        out[idx] = u * (u.T @ m[idx] @ vh.T).diagonal() ** 2 @ vh

    check_slopes(launched(rotate, 1, 1, 2, 2), np.eye(2)[None])
    assert launched(stretch, 1, 1, 2, 2)(cp.eye(2)[None]) == score(cp.eye(2)[None])
    with pytest.raises(ValueError, match="two values are equal") as refusal:
        cp.grad(launched(stretch, 1, 1, 2, 2))(np.eye(2)[None])
    assert refusal.value.lineno == stretch.py_func.__code__.co_firstlineno + 2


@pytest.mark.parametrize("checked", [True, False])
def test_eigenvectors_of_equal_values_are_refused(checked):
    @cp.kernel(checked=checked)
    def square(m, out):
        vectors = np.linalg.eigh(m[idx])[1]
        out[idx] = vectors * np.linalg.eigvalsh(m[idx]) ** 2 @ vectors.T

    with pytest.raises(ValueError, match="two values are equal"):
        cp.grad(launched(square, 1, 1, 2, 2))(np.eye(2)[None])


@pytest.mark.gpu  # The CPU device takes long to build it.
def test_the_eigenvector_beside_two_equal_values_has_its_gradient():
    @cp.kernel
    def normal(m, out):
        vector = np.linalg.eigh(m[idx])[1][:, 0]
        out[idx] = np.outer(vector, vector)

    check_slopes(launched(normal, 1, 1, 3, 3), np.diag([2.0, 1, 2])[None])


def test_the_distance_of_a_point_from_itself_adds_nothing():
    @cp.kernel
    def distances(points, out):
        for other in range(len(points)):
            out[idx] += np.linalg.norm(points[idx] - points[other])

    def function(points):
        gaps = points[:, None] - points
        return launched(distances, 3)(points) + score(np.linalg.norm(gaps, axis=-1), np.sqrt((gaps * gaps).sum(-1)))

    check_slopes(function, numbers(3, 2))


def test_stop_gradient_is_refused_in_a_kernel():
    @cp.kernel
    def hold(x):
        x[idx] *= cp.stop_gradient(x[idx])

    with pytest.raises(cp.CompileError, match="only outside kernels") as refusal:
        hold(1)(np.ones(1))
    assert refusal.value.lineno == hold.py_func.__code__.co_firstlineno + 2


@pytest.mark.parametrize("order", [1.5, 3])
def test_any_norm_has_no_slope_at_zero(order):
    @cp.kernel
    def measure(x, out):
        out[idx] = np.linalg.norm(x, order)

    for norm in launched(measure, 1, 1), lambda x: np.linalg.norm(x, order):
        assert cp.grad(norm)(np.zeros(3)).tolist() == [0, 0, 0]
