"""What a kernel may do to differentiated values. tests/random has loops, jumps, overwrites and aliases in bulk."""

import cmath
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from optimize_mode import optimize
from slopes import check_slopes, launched, numbers, score

# fmt: off
OF_ONE = (
    math.acos, math.asin, math.asinh, math.atan, math.atanh, math.cbrt, math.cos, math.cosh, math.erf, math.erfc,
    math.exp, math.exp2, math.expm1, math.fabs, math.gamma, math.lgamma, math.log, math.log10, math.log1p, math.log2,
    math.sin, math.sinh, math.sqrt, math.tan, math.tanh, math.degrees, np.sinc, np.square, np.reciprocal,
)
OF_TWO = (math.atan2, math.copysign, math.fmod, math.hypot, math.pow, math.remainder, np.logaddexp, np.logaddexp2,
          np.fmax, np.fmin, np.maximum, np.minimum, np.mod)
OF_COMPLEX = (cmath.exp, cmath.log, cmath.log10, cmath.sqrt, cmath.sin, cmath.cos, cmath.tan, cmath.sinh, cmath.cosh,
              cmath.tanh, cmath.asin, cmath.acos, cmath.atan, cmath.asinh, cmath.acosh, cmath.atanh)
# fmt: on


def test_each_real_function():
    @cp.kernel
    def apply(x, y, out):
        place = 0
        for f in OF_ONE:
            out[idx, place] = f(x[idx, place] / 2)
            place += 1
        for f in OF_TWO:
            out[idx, place] = f(x[idx, place], y[idx, place])
            place += 1
        v = x[idx, place]
        out[idx, place] = math.acosh(1 + v) + math.lgamma(-v) + math.ldexp(v, 3) + math.fma(v, v, v) + round(v, 1)
        out[idx, place] += math.frexp(v)[0] + math.modf(3 * v)[0] + math.fsum((v, v * v)) + v // 0.3

    count = len(OF_ONE) + len(OF_TWO) + 1
    check_slopes(launched(apply, 3, 3, count), numbers(3, count), numbers(3, count, seed=1), tolerance=1e-8)


def test_complex_functions_on_and_off_the_real_axis():
    @cp.kernel
    def apply(x, y, out):
        z, place = complex(x[idx], y[idx]), 0
        for f in OF_COMPLEX:
            out[idx, place] = f(z + 1 if f is cmath.acosh else z)
            place += 1
        out[idx, place] = z**z + z**3 + abs(z) / z + cmath.rect(x[idx], y[idx]) + cmath.phase(z)

    def function(x, y):
        out = cp.zeros((3, len(OF_COMPLEX) + 1), complex)
        apply(3)(x, y, out)
        return score(out)

    check_slopes(function, numbers(3) / 2, np.array([0.0, 0.7, -0.4]), tolerance=1e-7)


def test_logaddexp_of_equals_is_shared_evenly():
    gradients = cp.grad(lambda x, y: (np.logaddexp(x, y) + np.logaddexp2(x, y)).sum(), (0, 1))(np.ones(2), np.ones(2))
    assert [each.toList() for each in gradients] == [[1, 1], [1, 1]]


@pytest.mark.parametrize("mode", ["auto", pytest.param("always", marks=pytest.mark.gpu)])  # It is slow to build.
def test_stencils_products_and_windows(mode):
    @cp.kernel
    def diffuse(rate, u, out):
        if 0 < idy < u.shape[0] - 1 and 0 < idx < u.shape[1] - 1:
            out[idy, idx] = u[idy, idx] + rate[idy, idx] * (u[idy - 1, idx] * u[idy, idx + 1] - u[idy + 1, idx - 1])
        else:
            out[idy, idx] = u[idy, idx]

    @cp.kernel
    def multiply(a, b, out):
        if idy < out.shape[0] and idx < out.shape[1]:
            out[idy, idx] = 0
            for k in range(a.shape[1]):
                out[idy, idx] += a[idy, k] * b[k, idx]

    @cp.kernel
    def convolve(u, taps, out):
        total = 0.0
        for i in range(taps.shape[0]):
            for j in range(taps.shape[1]):
                total += taps[i, j] * u[idy + i, idx + j]
        out[idy, idx] = math.tanh(total / 50)

    def function(rate, u, taps):
        other, out = cp.zeros_like(u), cp.zeros((7, 6))
        for _ in range(2):
            diffuse(9, 9)(rate / 4, u, other)
            u, other = other, u
        multiply(12, 10)(u, rate.T, other)
        convolve(6, 7)(other, taps, out)
        return score(out, u)

    with optimize(mode):
        check_slopes(function, numbers(9, 9), numbers(9, 9, seed=1), numbers(3, 4))


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_rows_and_all_pairs(mode):
    @cp.kernel(reorder=True)
    def softmax(x, out):
        top, total = -math.inf, 0.0
        for k in range(x.shape[1]):
            top = max(top, x[idx, k])
        for k in range(x.shape[1]):
            total += math.exp(x[idx, k] - top)
        for k in range(x.shape[1]):
            out[idx, k] = math.exp(x[idx, k] - top) / total + top

    @cp.kernel
    def attract(pos, out):
        across = along = 0.0
        for j in range(len(pos)):
            if j != idx:
                dx, dy = pos[j, 0] - pos[idx, 0], pos[j, 1] - pos[idx, 1]
                across += dx / math.hypot(dx, dy)
                along += dy * pos[j, 2]
        out[idx, 0], out[idx, 1] = across, along

    with optimize(mode):
        check_slopes(launched(softmax, 5, 5, 40), numbers(5, 40))
        check_slopes(launched(attract, 37, 37, 2), numbers(37, 4))


def test_an_infinity_that_reaches_no_result_spoils_no_product():
    @cp.kernel
    def multiply(a, b, out):
        total = 0.0
        for k in range(len(b)):
            total += a[idy, k] * b[k, idx]
        out[idy, idx] = total

    def by_kernel(a, b):
        out = cp.zeros((3, 2))
        multiply(2, 3)(a, b, out)
        return out

    a, b = np.array([[1, 2], [np.inf, np.nan], [3, 4]]), numbers(2, 2)
    for product in (by_kernel, np.matmul):
        assert cp.grad(lambda b: product(cp.CudaArray(a), b)[::2].sum())(b).toList() == [[4, 4], [6, 6]]  # noqa: B023


def test_a_loop_that_outgrows_its_first_log_prints_once(capsys):
    @cp.kernel
    def wander(x, out):
        if idx == 0:
            print("starting")
        steps = 0
        while steps < 3000 * (idx + 1):
            x[idx] = x[idx] + 1e-4 * math.sin(x[idx])
            steps += 1
        out[idx] = x[idx]

    cp.grad(launched(wander, 2))(numbers(2))
    assert capsys.readouterr().out == "starting\n"
    check_slopes(launched(wander, 2), numbers(2), tolerance=1e-5)


def test_blocks_grid_strides_and_constants_in_shared_memory():
    @cuda.jit
    def strided(x, out):
        for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
            out[i] = x[i] ** 2 * x[cuda.threadIdx.x] * x[cuda.blockIdx.x]

    @cp.kernel
    def weigh(x, out):
        weights = cuda.shared.array(8, cp.float64)
        weights[cuda.threadIdx.x] = idx + 1
        cuda.syncthreads()
        out[idx] = x[idx] ** 2 * weights[7 - cuda.threadIdx.x]

    check_slopes(launched(strided, 8, 21, block=4), numbers(21))
    check_slopes(launched(weigh, 16, block=8), numbers(16))


def test_a_ticket_leads_back_to_the_thread_that_drew_it():
    @cp.kernel
    def compact(x, count, out):
        if x[idx] > 1:
            out[cuda.atomic.add(count, 0, 1)] = x[idx] ** 2

    def total(x):
        out = cp.zeros_like(x)
        compact(len(x))(x, cp.zeros(1, np.int32), out)
        return (out**2).sum()

    x = numbers(300)
    for function in (total, cp.checkpoint(total)):
        np.testing.assert_allclose(cp.grad(function)(x).toHost(), 4 * x**3 * (x > 1))


def test_of_stores_to_one_element_the_one_that_stayed_gets_the_gradient():
    @cp.kernel
    def scatter(x, keys, out):
        out[keys[idx]] = 2 * x[idx]
        out[-1] = x[0] * x[0]

    def function(x):
        out = cp.zeros(3)
        scatter(len(x))(x, np.arange(len(x)) % 2, out)
        return out

    x = numbers(64)
    out, pullback = cp.vjp(function, x)
    expected = 2.0 * np.isin(2 * x, out.toHost()[:2])
    expected[0] += 2 * x[0]
    np.testing.assert_allclose(pullback(np.ones(3))[0].toHost(), expected)


def test_a_scatter_under_fastmath_recognises_its_own_quotients():
    @cp.kernel(fastmath=True)
    def scatter(x, y, keys, out):
        out[keys[idx]] = x[idx] / y[idx]

    check_slopes(lambda x, y: launched(scatter, 50)(x, y, np.arange(50)[::-1]), numbers(50), numbers(50, seed=1))


def test_a_product_update_is_refused_only_where_threads_meet():
    @cp.kernel
    def scale(x, keys, y):
        y[keys[idx]] *= x[idx]

    def function(x, y, keys=(2, 0, 1)):
        scale(3)(x, np.array(keys), y)
        return score(y)

    check_slopes(function, numbers(3), numbers(3, seed=1))
    with pytest.raises(cp.CompileError, match="threads meet") as refusal:
        cp.grad(function)(numbers(3), cp.ones(3), (1, 0, 1))
    assert refusal.value.lineno == scale.py_func.__code__.co_firstlineno + 2


def test_views_that_are_assigned_summed_and_chosen():
    @cp.kernel
    def shuffle(m, other, out):
        m[idx, 1:] = m[idx, :-1]
        row = m[idx] if idx % 2 else other[idx]
        out[idx] = row.sum() * max(row) + np.dot(m[idx], other[idx]) + sum(v * v for v in row)

    check_slopes(launched(shuffle, 3), numbers(3, 20), numbers(3, 20, seed=1))


def test_records_with_integers_arrays_and_copies():
    particle = np.dtype([("kind", np.int32), ("pos", np.float64, 2), ("mass", np.float64)], align=True)

    @cp.kernel
    def swap_and_move(p):
        p[2 * idx], p[2 * idx + 1] = p[2 * idx + 1], p[2 * idx]
        p[2 * idx]["pos"][1] *= p[2 * idx + 1]["mass"] * p[2 * idx]["kind"]

    def function(pos, mass):
        p = cp.zeros(4, particle)
        p["kind"], p["pos"], p["mass"] = np.arange(1, 5), pos, mass
        swap_and_move(2)(p)
        p = p[::-1].copy()
        assert p["kind"].toList() == [3, 4, 1, 2]
        return score(p["pos"], p["mass"])

    check_slopes(function, numbers(4, 2), numbers(4))


def test_ragged_and_host_constants_count_as_they_were():
    rows, factors, gain = cp.CudaArray([[1.0, 2.0], [3.0]], np.float64), np.array([2.0, 3.0]), [5.0]

    @cp.kernel
    def weigh(x, rows, factors, out):
        for v in rows[idx]:
            out[idx] += v * x[idx] * factors[idx] * gain[0]

    def function(x):
        out = cp.zeros(2)
        weigh(2)(x, rows, factors, out)
        factors[:], gain[0], rows[0][:] = 0, 0.0, 0
        return out.sum()

    assert cp.grad(function)(np.ones(2)).toList() == [30, 45]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats(dtype):
    @cp.kernel
    def chain(x, out):
        for k in range(2):
            out[idx] = out[idx] * x[idx] + x[(idx + k) % 2]

    def function(x):
        out = cp.ones(2, dtype)
        chain(2)(x, out)
        return out.sum()

    gradient = cp.grad(function)(np.array([0.5, 2], dtype))
    assert gradient.dtype == dtype and gradient.toList() == [3, 9]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_many_shares_add_up_in_a_wider_type(dtype):
    @cp.kernel
    def pick(x, backwards, keys, out):
        out[idx] = x[keys[idx]] + backwards[idx % 1]

    def function(x):
        out = cp.zeros(20_000, dtype)
        pick(len(out))(x[1:], x[:0:-2], cp.zeros(len(out), np.int32), out)
        return (out * dtype(0.1)).sum(dtype=np.float64) + x.sum()

    many = 20_000 * float(dtype(0.1)) + 1
    np.testing.assert_allclose(cp.grad(function)(np.ones(4, dtype)).toHost(), [1, many, 1, many], np.finfo(dtype).eps)


def halved(v, times):
    return v if times == 0 else halved(v / 2, times - 1)


def recursion(x, out):
    out[idx] = halved(x[idx], idx)


def shared_memory(x, out):
    cuda.shared.array(4, cp.float64)[idx] = x[idx]
    out[idx] = 0


def shuffle(x, out):
    out[idx] = cuda.shfl_sync(0xF, x[idx], 0)


def exchange(x, out):
    cuda.atomic.exch(out, idx, x[idx])


def old_value(x, out):
    out[idx] = cuda.atomic.add(x, idx, 1.0)


def bits_of_number(x, out):
    out[idx] = x[idx].view(np.int64).view(np.float64) + cp.float64(x[idx]).view(np.int64)


def bits_of_array(x, out):
    out[idx] = x.view(np.int64)[idx]


def across_barrier(x, out):
    x[idx] = x[idx] ** 2
    cuda.syncthreads()
    out[idx] = x[3 - idx]


@pytest.mark.parametrize(
    "function", [recursion, shared_memory, shuffle, exchange, old_value, bits_of_number, bits_of_array, across_barrier]
)
def test_what_has_no_derivative_is_refused_at_its_line(function):
    with pytest.raises(cp.CompileError, match="cannot differentiate") as refusal:
        cp.grad(launched(cp.kernel(function), 4, block=4))(numbers(4))
    assert refusal.value.lineno == function.__code__.co_firstlineno + 1


def test_recursion_on_constants_is_no_obstacle():
    @cp.kernel
    def scale(x, out):
        out[idx] = x[idx] ** 2 * halved(1.0, idx)

    check_slopes(launched(scale, 4), numbers(4))


def test_a_fault_is_raised_before_the_backward_pass_and_cannot_be_caught():
    @cp.kernel
    def pick(x, at, out):
        out[idx] = x[at] ** 2

    def careless(x):
        return launched(pick, 2)(x, 10**9)

    def catching(x):
        try:
            bool(careless(x))
        except IndexError:
            return x.sum()

    with pytest.raises(IndexError):
        cp.grad(careless)(numbers(2))
    with pytest.raises(cp.CudaPyError, match="caught"):
        cp.grad(catching)(numbers(2))


@pytest.mark.nvrtc
def test_inspect_shows_that_a_product_has_two_products_and_a_running_product_a_log():
    @cp.kernel
    def multiply(a, b, out):
        total = 0.0
        for k in range(len(b)):
            total += a[idy, k] * b[k, idx]
        out[idy, idx] = total

    @cp.kernel
    def chain(a, out):
        product = 1.0
        for k in range(len(a)):
            product *= a[k, idx]
        out[idx] = product

    a, b, out = (cp.empty((1024, 1024), np.float32) for _ in range(3))
    shown = multiply.inspect(a, b, out, grad=("a", "b"))
    assert "saves 0 bytes" in shown.report and shown.report.count("schedule: tiles") == 3
    assert "multiply_gather_b" in shown.cuda and "is atomic" not in shown.report
    assert "saves 4096 bytes" in chain.inspect(a, out[0], threads=1024, grad="a").report
    with pytest.raises(ValueError, match="`c`"):
        chain.inspect(a, out[0], grad="c")


def test_the_fraction_of_a_whole_number_has_the_slope_one():
    @cp.kernel
    def fraction(x, out):
        out[idx] = math.modf(x[idx])[0]

    slopes = cp.grad(launched(fraction, 3, 3))
    assert slopes(np.array([-2.0, 2.0, 0.0])).tolist() == slopes(np.full(3, 0.5)).tolist()


@pytest.mark.parametrize("clamps", [False, True])
def test_of_stores_to_a_clamped_or_rounded_index_the_one_that_is_kept_has_the_gradient(clamps):
    @cp.kernel
    def place(x, out):
        out[min(idx, 1) if clamps else int(idx * 0.5)] = x[idx]

    x = np.array([1.0, 10, 100, 1000])
    value, slopes = cp.value_and_grad(launched(place, 4, 2))(x)
    assert float(value) == pytest.approx(np.asarray(slopes) @ x)
