"""What a differentiated function may do with arrays, and each way in which a value could lose its gradient."""

import pickle
import threading
import types

import numpy as np
import pytest

import cudapy as cp
from cudapy import driver
from slopes import check_slopes, numbers, score


@cp.kernel
def times(a, b, out):
    out[idx] = a[idx] * b[idx]


def test_reductions():
    def function(m):
        kept = m.max(axis=(0, 2), keepdims=True)
        return score(
            m.sum(1), m.mean((0, 1)), kept, m.T.min(0), m.prod(2), m[:, 0].cumsum(1), m[0, 0].cumsum(), m.std()
        )

    check_slopes(function, numbers(2, 3, 4))


def test_a_seed_in_fortran_order():
    seed = cp.CudaArray(numbers(3, 2)).T
    assert cp.vjp(lambda x: 2 * x, np.ones((2, 3)))[1](seed)[0].toList() == (2 * seed).toList()


def test_a_product_with_zeros_and_a_maximum_with_ties():
    rows = np.array([[2.0, 0, 3], [0, 5, 0], [4, 4, 1]])
    assert cp.grad(lambda m: m.prod(axis=1).sum())(rows).toList() == [[0, 6, 0], [0, 0, 0], [4, 4, 16]]
    assert cp.grad(lambda m: m.max(axis=1).sum())(rows).toList() == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]


def test_a_product_that_underflows_or_is_infinite():
    rows = np.array([[1e-200, 1e-200], [np.inf, 2]])
    assert cp.vjp(lambda m: m.prod(axis=1), rows)[1](np.ones(2))[0].toList() == [[1e-200, 1e-200], [2, np.inf]]
    assert cp.grad(lambda m: m[:, :0].prod(axis=1).sum() + m[:0].prod(axis=1).sum())(rows).toList() == [[0, 0]] * 2
    check_slopes(lambda m: score((m + 1j * m[::-1]).prod(axis=(0, 2))), numbers(2, 3, 2))


def test_the_root_of_an_inner_product_at_zero():
    gradient = cp.grad(lambda x: np.sqrt(x @ x))
    assert (gradient(np.zeros(2)).toList(), gradient(np.array([0.0, 4])).toList()) == ([0, 0], [0, 1])
    check_slopes(lambda a, b: score((a + 1j) @ (b * 1j)), numbers(2, 1, 3), numbers(3))


def test_interpolation_at_knots():
    points, values = np.arange(4.0), np.array([-0.0, 1, 3, 7])
    result, pullback = cp.vjp(np.interp, points, points, values)
    assert result.toHost().tobytes() == values.tobytes()
    assert [each.toList() for each in pullback(np.ones(4))] == [[1, 2, 4, 4], [-1, -2, -4, -4], [1, 1, 1, 1]]
    for points, values in ([0, 1, 1], [1, 2, 3]), ([0, 1, np.inf], [np.inf, 2, np.nan]), ([0, 1e-300], [0, 1e300]):
        np.testing.assert_array_equal(cp.interp(points, points, values).toHost(), np.interp(points, points, values))


def test_stop_gradient_refuses_an_object_that_holds_a_differentiated_array():
    def function(x):
        assert cp.stop_gradient([plain, x])[0] is plain
        return cp.stop_gradient(types.SimpleNamespace(fields=[x])).fields[0].sum()

    plain = types.SimpleNamespace(u=cp.ones(2))
    with pytest.raises(TypeError, match="cannot copy a `SimpleNamespace`"):
        cp.grad(function)(np.ones(2))


def test_masks_elements_and_assignments():
    def function(x):
        y = cp.zeros((3, 6))
        y[:] = x
        y[1, 1:] = y[1, :-1]
        y[2, [0, 3, 0]] = x[:3] ** 2
        y[0, [1, 1]] = x[4]
        y[y > 1.5] = 1.5 * x[0]
        first = x[0]
        x[0] = 3
        return score(y, x[x > 0.9], x[x.argmin()] * first, sum(v * v for v in x))

    check_slopes(function, numbers(6))


def test_an_assignment_that_converts():
    def function(x):
        narrow = cp.zeros(2, np.float32)
        narrow[:] = x
        return (narrow * narrow).sum()

    assert cp.grad(function)(np.array([1.5, 2.0])).toList() == [3, 4]


def test_joining_and_other_functions_made_of_copies_and_kernels():
    def function(a, b):
        joined = np.concatenate([a, np.roll(b, 1, axis=1)])
        return score(
            np.pad(joined, 1), np.diff(joined, axis=0), np.einsum("ij,kj->ik", a, b), np.linalg.norm(a), np.sort(a)
        )

    check_slopes(function, numbers(2, 3), numbers(3, 3))


def test_batches_of_products_and_systems():
    def function(a, b):
        z = a + 1j * a[::-1]
        return score(a @ b, z @ z[0], np.linalg.solve(z, b), np.linalg.inv(a), b[:, 0] @ a, np.dot(b[0], b[1]))

    check_slopes(function, numbers(2, 3, 3) + 3 * np.eye(3), numbers(3, 2))


def test_a_solution_that_is_unused_may_be_nan():
    sides = cp.CudaArray(np.array([[1, np.nan], [2, 1]]))
    check_slopes(lambda a: score(np.linalg.solve(a, sides)[:, 0]), numbers(2, 2) + 2 * np.eye(2))


@pytest.mark.parametrize("n", [4, 5])
def test_fourier_transforms(n):
    def function(x):
        spectrum = cp.fft.rfft2(x)
        return score(
            spectrum, cp.fft.irfft2(spectrum**2, s=x.shape), cp.fft.ifft(x * 1j, axis=0), cp.fft.fft2(x, norm="ortho")
        )

    check_slopes(function, numbers(3, n))


def test_a_fused_function_that_stores_and_stops():
    @cp.fuse
    def normalise(x, out):
        powers = np.exp(x - cp.stop_gradient(x).max(axis=1, keepdims=True))
        out += powers / powers.sum(axis=1, keepdims=True)
        return (out * out).mean()

    def function(x, out):
        return normalise(x, out) + score(out)

    check_slopes(function, numbers(2, 3), numbers(2, 3, seed=1))


def test_a_python_float_takes_the_type_that_it_meets():
    def function(rate, x):
        y = x * (1 - rate / 2) + rate
        assert y.dtype == np.float32 and rate.dtype == np.float64
        rate += 1
        return y.sum() * rate

    value, (d_rate, d_x) = cp.value_and_grad(function, (0, 1))(1.0, np.array([2, 4], np.float32))
    assert (value.item(), d_rate.item(), d_x.toList()) == (10, 3, [1, 1])
    assert (value.dtype, d_rate.dtype, d_x.dtype) == (np.float32, np.float64, np.float32)


def test_trees_of_arrays_and_auxiliary_results():
    def function(model, x):
        y = x * model["layers"][0][0] + model["layers"][0][1]
        return (y * model["counts"]).sum(), {"y": y}

    model = {"layers": [(np.array([1.0, 2.0]), 0.5)], "counts": cp.CudaArray([1, 2]), "name": "line"}
    gradient, aux = cp.grad(function, has_aux=True)(model, cp.CudaArray(np.array([3.0, 4.0])))
    ((d_weights, d_bias),) = gradient["layers"]
    assert (d_weights.toList(), d_bias.item(), gradient["counts"], gradient["name"]) == ([3, 8], 3, None, None)
    assert aux["y"].toList() == [3.5, 8.5]


def test_each_argument_is_a_variable_of_its_own():
    x = cp.CudaArray(np.array([2.0, 3.0]))
    gradients = cp.grad(lambda a, b, unused: (a * a * b * x).sum(), (0, 1, 2))(x, x, x)
    assert [each.toList() for each in gradients] == [[16, 54], [8, 27], [0, 0]]


def test_a_pullback_changes_neither_its_seed_nor_an_earlier_gradient():
    def function(x):
        x[0] *= 3
        return x

    result, pullback = cp.vjp(function, np.ones(2))
    seed = cp.ones(2)
    (first,), (second,) = pullback(seed), pullback(seed)
    second += 1
    assert (result.toList(), seed.toList(), first.toList()) == ([3, 1], [1, 1], [3, 1])
    (same,) = cp.vjp(lambda x: x, np.ones(2))[1](seed)
    same += 1
    assert seed.toList() == [1, 1]


def by_graph(array):
    with cp.Graph() as graph:
        times(2)(array, array, array)
    graph.launch()


CHANGES = {
    "assignment": lambda a: a.__setitem__(0, 9),
    "copy": lambda a: a.__setitem__(..., a[::-1]),
    "operator": lambda a: a.__imul__(9),
    "launch": lambda a: times(2, stream=cp.Stream())(a, a, a),
    "graph": by_graph,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_later_change_to_a_constant_or_a_result_leaves_the_gradient_right(change):
    weights = cp.CudaArray(np.array([2.0, 3.0]))

    def function(x):
        y = x * weights
        return y * y, y

    (_, y), pullback = cp.vjp(function, np.ones(2))
    change(weights), change(y)
    assert pullback((np.ones(2), None))[0].toList() == [8, 18]


def test_work_in_another_thread_or_stream_is_followed():
    def function(x):
        out = cp.zeros_like(x)
        worker = threading.Thread(target=times(3), args=(x, x, out))
        worker.start(), worker.join(), cp.synchronize()
        stream = cp.Stream()
        times(3, stream=stream)(out, x, x)
        stream.synchronize()
        return score(x)

    check_slopes(function, numbers(3))


def test_an_array_that_is_wholly_overwritten_is_a_constant_again():
    def function(x):
        y = x * 2
        total = y.sum()
        y[:] = 4
        return total * y.toList()[0]

    assert cp.grad(function)(np.ones(2)).toList() == [8, 8]


def test_uses_that_have_no_gradient():
    def function(x):
        assert (int(x[1]), round(x[0]), f"{x[0]:.2f}", str(x), 2.5 in x) == (2, 1, "1.25", "[1.25 2.5 ]", True)
        assert x.astype(np.int32).toList() == [1, 2] and int(x.argmax()) == 1
        return x[1]

    assert cp.grad(function)(np.array([1.25, 2.5])).toList() == [0, 1]


def in_graph(x):
    with cp.Graph():
        times(4)(x, x, x)


def by_raw_kernel(x):
    from cudapy.compiler import SourceModule

    SourceModule("__global__ void clear(double* x) { x[0] = 0; }").get_function("clear")(x, block=(1, 1, 1))


def into_pinned(x):
    x.copy_to_host(cp.pinned_array(4), stream=cp.Stream())


LEAKS = {
    "element": lambda x: float(x[0]),
    "complex": lambda x: complex(x[0]),
    "list of elements": lambda x: np.array([x[0], x[1]]),
    "pickle": pickle.dumps,
    "pointer": lambda x: x.pointer(),
    "pinned copy": into_pinned,
    "bytes to the host": lambda x: driver.memcpy_dtoh(np.zeros(4), x),
    "bytes on the device": lambda x: driver.memcpy_dtod(cp.zeros(4), x, x.nbytes),
    "bits": lambda x: x.view(np.int64),
    "host list": lambda x: times(4)(x, x, [0.0] * 4),
    "graph": in_graph,
    "raw kernel": by_raw_kernel,
    "det": lambda x: np.linalg.det(x.reshape(2, 2)),
    "cholesky": lambda x: np.linalg.cholesky(x.reshape(2, 2)),
    "eigh": lambda x: np.linalg.eigh(x.reshape(2, 2)),
    "svd": lambda x: np.linalg.svd(x.reshape(2, 2)),
    "qr": lambda x: np.linalg.qr(x.reshape(2, 2)),
    "cumprod": np.cumprod,
    "inner gradient": lambda x: cp.grad(lambda y: (y * y).sum())(x),
    "inner closure": lambda x: cp.grad(lambda y: (x * y).sum())(np.ones(4)),
    "inner seed": lambda x: cp.vjp(lambda y: y * y, np.ones(4))[1](x),
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_a_value_that_would_lose_its_gradient_is_refused(leak):
    def function(x):
        leak(x)
        return x.sum()

    with pytest.raises(TypeError, match=r"differentiate|gradient"):
        cp.grad(function)(np.array([4.0, 1, 1, 3]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("store", [cp.CudaArray.set, lambda buffer, x: times(4)(x, x, buffer)])
@pytest.mark.parametrize("use", [np.copy, np.sum, np.sort, np.asarray, lambda v: v[::2].toList(), lambda v: v + v])
def test_an_earlier_view_as_another_type_is_refused(dtype, store, use):
    buffer = cp.zeros(4)
    bits = buffer.view(dtype)

    def function(x):
        store(buffer, x)
        use(bits)
        return buffer.sum()

    with pytest.raises(TypeError, match=f"differentiated float64 numbers through a view of them as {dtype.__name__}"):
        cp.grad(function)(np.ones(4))
    assert bits.toHost().view(np.float64).tolist() == [1] * 4


def test_integers_beside_differentiated_numbers_are_constants():
    arena, records = cp.zeros(32, np.uint8), cp.zeros(2, np.dtype([("x", float), ("n", int)]))
    floats, counts, fields = arena[:16].view(float), arena[16:].view(int), records["n"]
    counts[:], fields[:] = [2, 3], [5, 7]

    def function(x):
        floats[:] = records["x"] = x
        assert fields.toList() == [5, 7]
        total = (floats * counts + records["x"] * fields).sum()
        arena[:] = 0
        assert not arena.toHost().any()
        return total

    assert cp.grad(function)(np.ones(2)).toList() == [7, 10]


def test_memory_that_the_host_shares_takes_no_differentiated_value():
    with cp.device("cpu"):
        host = np.array([2.0, 3.0])
        shared = cp.asarray(host)
        _, pullback = cp.vjp(lambda x: x * shared, np.ones(2))
        host[:] = 0
        assert pullback(np.ones(2))[0].toList() == [2, 3]
        for store in (shared.set, shared.__iadd__):
            with pytest.raises(TypeError, match="host's or another library's"):
                cp.vjp(store, np.ones(2))


def test_a_graph_that_was_recorded_earlier_is_refused_if_it_touches_a_differentiated_array():
    work, other = cp.ones(2), cp.ones(2)
    with cp.Graph() as graph:
        times(2)(work, work, other)

    def function(x, stores):
        work[:] = x if stores else 3
        graph.launch()
        return (x * other).sum()

    assert cp.grad(function)(np.ones(2), False).toList() == [9, 9]
    with pytest.raises(TypeError, match="graph"):
        cp.grad(function)(np.ones(2), True)


@pytest.mark.parametrize(
    "call, error, complaint",
    [
        (lambda: cp.grad(3), TypeError, "takes a function"),
        (lambda: cp.grad(abs, [0]), TypeError, "`argnums` must be"),
        (lambda: cp.grad(abs, 1)(1.0), TypeError, "1 positional"),
        (lambda: cp.grad(abs)(1), TypeError, "argument 0 is of type `int`"),
        (lambda: cp.grad(abs)(np.ones(1, complex)), TypeError, "array of complex128"),
        (lambda: cp.grad(abs)(np.ones(2)), TypeError, r"shape \(2,\)"),
        (lambda: cp.grad(lambda x: (x, x))(1.0), TypeError, "has_aux"),
        (lambda: cp.grad(abs, has_aux=True)(1.0), TypeError, "must return a pair"),
        (lambda: cp.vjp(lambda x: 2.0, 1.0), TypeError, "device array or a tuple"),
        (lambda: cp.vjp(abs, np.ones(2))[1](np.ones(3)), ValueError, r"seed has the shape \(3,\)"),
        (lambda: cp.vjp(lambda x: (x, x), 1.0)[1](1.0), TypeError, "length 2"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, error, complaint):
    with pytest.raises(error, match=complaint):
        call()
