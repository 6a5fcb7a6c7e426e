"""Products, inverses, solutions and the trapezoid rule, against NumPy."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs.linalg import libraries
from cudapy._programs.linalg.products import matmul

INEXACT = [np.float32, np.float64, np.complex64, np.complex128]


def random(shape, dtype=np.float32):
    real, imaginary = np.random.default_rng([*shape, 1]).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def regular(shape, dtype=np.float32):
    """Well conditioned, and in need of pivoting."""
    return random(shape, dtype) + (3 * shape[-1] * np.eye(shape[-1])[::-1]).astype(dtype)


def close(result, expected):
    assert isinstance(result, cp.CudaArray)
    tolerance = 200 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(result.toHost(), np.asarray(expected), tolerance, tolerance, strict=True)


PRODUCTS = [
    *[((3, 4), (4, 5)), ((4,), (4, 5)), ((3, 4), (4,)), ((4,), (4,)), ((3, 1), (1, 5)), ((1, 1), (1, 1))],
    *[((2, 3, 4), (2, 4, 5)), ((2, 3, 4), (4, 5)), ((4,), (2, 4, 5)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (6, 4, 5))],
    *[((0, 4), (4, 5)), ((3, 0), (0, 5)), ((0,), (0,)), ((0, 3, 4), (4, 5))],
]


@pytest.mark.parametrize("dtype", INEXACT)
def test_products(backend, dtype):
    for left, right in PRODUCTS:
        a, b = random(left, dtype), random(right, dtype)
        close(matmul(a, cp.CudaArray(b)), a @ b)
        close(cp.linalg.dot(a, b), np.dot(a, b))


VIEWS = [
    lambda m: m[:4, :4],
    lambda m: m.T[1:5, 2:6],
    lambda m: m[::2, ::2],
    lambda m: m[3::-1, :4],
    lambda m: m[:4, 1],
]


def test_products_of_views(backend):
    host = random((8, 8))
    array = cp.CudaArray(host)
    for left, right in itertools.product(VIEWS, VIEWS):
        close(matmul(left(array), right(array)), left(host) @ right(host))


def test_the_operator_and_numpys_functions_stay_on_the_device():
    a, b = regular((3, 3)), random((3,))
    on_device = cp.CudaArray(a)
    close(on_device @ b, a @ b)
    close(b @ on_device.T, b @ a.T)
    close(np.linalg.solve(on_device, b), np.linalg.solve(a, b))


def test_a_transposed_view_is_not_copied(stand_in):
    a, b = cp.CudaArray(random((4, 3))), cp.CudaArray(random((2, 5, 4)))
    matmul(a.T, b.transpose(0, 2, 1))
    ((_, arguments),) = stand_in.calls
    assert a.pointer() in arguments and b.pointer() in arguments


@pytest.mark.parametrize("types", [("i1", "i1"), ("?", "?"), ("i4", "f4"), ("f2", "f2"), ("f8", "c8")])
def test_products_have_numpys_types(types):
    a, b = ((9 * random((2, 3, 3))).astype(int).astype(each) for each in types)
    close(matmul(a, b), a @ b)


@pytest.mark.parametrize("dtype", INEXACT)
def test_inverses_and_solutions(backend, dtype):
    for shape in [(1, 1), (5, 5), (2, 3, 4, 4), (0, 0), (0, 3, 3)]:
        a = regular(shape, dtype)
        close(cp.linalg.inv(a), np.linalg.inv(a))
        for sides in [shape[-1:], (shape[-1], 2), (shape[-1], 0), (3, 1, 1, shape[-1], 2)]:
            b = random(sides, dtype)
            close(cp.linalg.solve(a, b), np.linalg.solve(a, b))


def test_a_batch_of_large_matrices(backend):
    a = regular((2, 257, 257))
    close(cp.linalg.inv(a), np.linalg.inv(a))


def test_operands_are_left_alone(backend):
    a, b = regular((4, 4)), random((4, 2))
    on_device = cp.CudaArray(a), cp.CudaArray(b.T)
    close(cp.linalg.solve(on_device[0].T, on_device[1].T), np.linalg.solve(a.T, b))
    assert np.array_equal(on_device[0].toHost(), a) and np.array_equal(on_device[1].toHost(), b.T)


def test_integers_are_solved_in_double_precision(backend):
    close(cp.linalg.inv([[1, 2], [3, 4]]), np.linalg.inv([[1, 2], [3, 4]]))


def test_singular_matrices(backend):
    singular = np.array([[1.0, 2.0], [2.0, 4.0]])
    for a in (singular, np.stack([np.eye(2), singular])):
        with pytest.raises(np.linalg.LinAlgError, match="Singular"):
            cp.linalg.inv(a)
        with pytest.raises(np.linalg.LinAlgError, match="Singular"):
            cp.linalg.solve(a, np.ones(2))


def test_threads_with_streams_of_their_own():
    def work(n):
        a = regular((n, n))
        with cp.Stream():
            close(matmul(cp.linalg.inv(a), a), np.eye(n, dtype=np.float32))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(20, 26)))


def test_a_missing_library_names_the_extra():
    with pytest.raises(cp.CudaError, match=r"cuBLAS was not found.*cudapy\[linalg-cu13\]"):
        libraries._load.__wrapped__(libraries.BLAS._replace(name="not_installed"), 13)


@pytest.mark.parametrize(("shape", "dtype"), [((101,), "f4"), ((3, 2), "f4"), ((1,), "f4"), ((0,), "f4"), ((9,), "i4")])
def test_trapz(shape, dtype):
    y = (9 * random(shape)).astype(dtype)
    close(cp.trapz(y, 0.25), np.trapezoid(y, dx=0.25))


def test_trapz2d():
    z = random((7, 9))
    close(cp.trapz2d(z, dx=0.5, dy=3), np.trapezoid(np.trapezoid(z, dx=0.5), dx=3))


BAD_CALLS = [
    (lambda: matmul(random((2, 3)), random((2, 3))), ValueError, "inner extents"),
    (lambda: matmul(random((2, 3, 3)), random((4, 3, 3))), ValueError, "cannot broadcast"),
    (lambda: cp.linalg.dot([1.0], 2), ValueError, "at least one dimension"),
    (lambda: cp.linalg.dot([[1.0], []], [1.0]), TypeError, "one length"),
    (lambda: cp.linalg.inv(random((2, 3))), np.linalg.LinAlgError, "square"),
    (lambda: cp.linalg.solve(regular((2, 2)), random((3,))), ValueError, "needs 2 rows"),
    (lambda: cp.trapz([1.0, 2.0], [0.0, 1.0]), TypeError, "distance between samples"),
    (lambda: cp.trapz2d([1.0, 2.0]), ValueError, "two-dimensional"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
