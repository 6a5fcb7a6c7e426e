"""`checkpoint`, `custom_vjp` and `torch_function`, and what differentiation leaves behind."""

import collections
import functools
import gc
import math
import types

import numpy as np
import pytest

import cudapy as cp
from cudapy import _core
from slopes import check_slopes, numbers, score


@cp.kernel
def push(rate, u, v):
    v[idx] -= 0.1 * math.sin(rate[idx] * u[idx])


@cp.kernel
def move(v, u):
    u[idx] += 0.1 * v[idx]


def bytes_in_arrays():
    cp.synchronize()
    return _core.memory_info(None)[2]


def test_a_checkpoint_repeats_launches_copies_and_libraries_but_not_python():
    calls, mixer, traces, gain = [], cp.CudaArray(numbers(4, 4) / 4), cp.zeros((3, 4)), np.ones(4)

    def stage(number, rate, u, v):
        calls.append(number)
        gain[:] = number + 1
        scratch = cp.zeros(4)
        for _ in range(2):
            push(4)(rate, u, v)
            move(4)(v, u)
            move(4)(gain, scratch)
        scratch[:2] = [0.5, 0.25]
        u[:] = np.tanh(mixer @ u) * scratch + u.mean() * u[u > -9].max()
        traces[number] = u
        return v * cp.checkpoint(lambda a: a * a)(u)

    def simulation(wrap):
        def function(rate, u):
            v = cp.zeros(4)
            for number in range(3):
                v = wrap(stage)(number, rate, u, v)
            return score(u, v, traces)

        return function

    inputs = numbers(4), numbers(4, seed=1)
    plain = cp.grad(simulation(lambda f: f), (0, 1))(*inputs)
    calls.clear()
    _, pullback = cp.vjp(simulation(cp.checkpoint), *inputs)
    mixer *= 2
    for _ in range(2):
        for actual, expected in zip(pullback(1.0), plain, strict=True):
            np.testing.assert_allclose(actual.toHost(), expected.toHost(), rtol=1e-12)
    assert calls == [0, 1, 2]
    check_slopes(simulation(cp.checkpoint), *inputs)


def test_only_what_the_backward_pass_needs_is_kept():
    size = 1 << 12

    def steps(rate, u, v):
        for _ in range(10):
            push(size)(rate, u, v)
            u = u + 0.1 * v
        return u

    def kept_arrays(stage):
        def function(rate, u, v):
            for _ in range(5):
                u = stage(rate, u, v)
            return u

        before = bytes_in_arrays()
        pair = cp.vjp(function, *(numbers(size, seed=k) for k in range(3)))
        kept = (bytes_in_arrays() - before) / (8 * size)
        del pair
        assert bytes_in_arrays() == before
        return kept

    gc.collect()
    gc.disable()
    try:
        assert 50 <= kept_arrays(steps) <= 53 and kept_arrays(cp.checkpoint(steps)) <= 13
    finally:
        gc.enable()


def test_nothing_is_watched_once_the_pullback_has_gone():
    weights = cp.ones(2)
    _, pullback = cp.vjp(lambda x: x * weights, np.ones(2))
    assert _core.watch_number(weights) != 0
    del pullback
    assert _core.watch_number(weights) == 0


def test_importing_cudapy_loads_none_of_the_work(script):
    output, _ = script("print([name for name in sys.modules if name.startswith('cudapy._gradients.')])").run()
    assert output == "[]\n"


@cp.custom_vjp
def root(x, degree):
    y = cp.CudaArray(x.toHost() ** (1 / degree))
    return y, lambda seed: (seed * y / (degree * x), None)


@pytest.mark.parametrize("wrap", [lambda f: f, cp.checkpoint], ids=["plain", "checkpoint"])
def test_a_custom_gradient_is_safe_from_changes_to_its_argument_and_result(wrap):
    @wrap
    def function(x):
        x = x * x
        y = root(x, 3)
        y *= x
        x += 1
        return score(x, y, root(y, 2))

    check_slopes(function, numbers(3))


def test_a_custom_pullback_sees_its_constants_as_they_were():
    weights, scratch = cp.ones(2), cp.zeros(2)

    @cp.custom_vjp
    def weigh(x, weights):
        scratch[:] = 2 * x
        return x * x * weights, lambda seed: (seed * scratch * weights, None)

    def function(x):
        y = weigh(x, weights)
        weights[:] = 5
        return (y + weigh(3 * x, weights)).sum()

    assert cp.grad(function)(np.array([1.0, 2.0])).toList() == [92, 184]
    assert (weights.toList(), scratch.toList()) == ([5, 5], [6, 12])


def by_default(weights):
    return lambda seed, weights=weights: seed * weights


def by_global(weights):
    scope = {"model": types.SimpleNamespace(weights=weights)}
    exec("def times(seed): return seed * model.weights", scope)
    return lambda seed, times=scope["times"]: times(seed)


class Layer:
    __slots__ = ("_weights",)

    def __init__(self, weights):
        self._weights = weights

    @property
    def weights(self):
        return self._weights

    def __call__(self, seed):
        return seed * self.weights


def by_kernel(weights):
    @cp.kernel
    def weigh(seed):
        seed[idx] *= weights[idx]

    return lambda seed: weigh(2)(seed) or seed


class Diagonal:
    def __init__(self, weights):
        self.entries = weights

    def __matmul__(self, vector):
        return self.entries * vector


def by_operator(weights):
    matrix = Diagonal(weights)
    return lambda seed: matrix @ seed


def by_deque(weights):
    queue = collections.deque([weights])
    return lambda seed: seed * queue[0]


def by_read_only_view(weights):
    view = np.broadcast_to(weights, (2, 2)).diagonal()
    return lambda seed: seed * view


def by_partial(weights):
    return functools.partial(np.multiply, weights)


ROUTES = [by_default, by_global, Layer, by_kernel, by_partial, by_operator, by_deque, by_read_only_view]


@pytest.mark.parametrize("make", [cp.CudaArray, np.array, cp.asarray])
@pytest.mark.parametrize("route", ROUTES)
def test_a_custom_pullback_finds_old_contents_by_any_route(route, make):
    weights = make(np.array([2.0, 3.0]))
    pullback = route(weights)

    def function(x):
        y = cp.custom_vjp(lambda x: (x * weights, pullback))(x)
        weights[:] = 5
        return y.sum()

    if route is by_read_only_view and make is cp.asarray and not _core.is_private(weights):
        with pytest.raises(TypeError, match="read-only view"):
            cp.grad(function)(np.ones(2))
    else:
        assert (cp.grad(function)(np.ones(2)).toList(), weights.tolist()) == ([2, 3], [5, 5])


def test_a_custom_pullback_finds_the_old_contents_of_a_sparse_matrix():
    matrix = pytest.importorskip("scipy.sparse").csr_matrix(2 * np.eye(2))
    times = cp.custom_vjp(lambda x: (cp.array(matrix @ x.toHost()), lambda seed: matrix.T @ seed.toHost()))
    _, pullback = cp.vjp(times, np.ones(2))
    matrix *= 6
    assert pullback(np.ones(2))[0].toList() == [2, 2]


def kept_from_fuse(x):
    kept = types.SimpleNamespace()

    @cp.fuse
    def double(x):
        kept.u = 2 * x
        return x + 1

    double(x)
    return kept.u


def test_a_custom_gradient_with_arrays_that_are_kept_from_a_fused_function():
    weights = kept_from_fuse(cp.ones(2))
    rounded = cp.custom_vjp(lambda items: (np.rint(items[0]), lambda seed: ([seed * weights],)))
    _, pullback = cp.vjp(lambda x: rounded([kept_from_fuse(x)]), np.ones(2))
    weights[...] = 12
    assert pullback(np.ones(2))[0].toList() == [4, 4]
    with pytest.raises(TypeError, match="by position"):
        cp.vjp(lambda x: rounded(items=[kept_from_fuse(x)]), np.ones(2))
    with pytest.raises(TypeError, match="not an argument"):
        cp.vjp(lambda x: cp.custom_vjp(lambda: (kept_from_fuse(x), abs))() + 1, np.ones(2))


@pytest.mark.parametrize("make", [cp.CudaArray, np.array, cp.asarray])
def test_a_custom_pullback_may_add_to_an_array(make):
    total = make(np.zeros(1))

    @cp.custom_vjp
    def layer(x):
        def pullback(seed):
            total[0] += float(seed.sum())
            return seed

        return x, pullback

    first, second = (cp.vjp(lambda x: layer(layer(layer(x))), np.ones(2))[1] for _ in range(2))
    for count, pullback in enumerate([first, first, second], 1):
        pullback(np.ones(2))
        assert total.tolist() == [6 * count]
    _, pullback = cp.vjp(layer, np.ones(2))
    total[:] = 0
    with pytest.warns(RuntimeWarning, match="what it stored is lost"):
        pullback(np.ones(2))


@pytest.mark.filterwarnings("error")
def test_a_custom_pullback_may_use_up_its_workspace():
    stash, scratch = cp.zeros(2), cp.zeros(2)

    @cp.custom_vjp
    def cube(x):
        stash[:], made = x, 3 * x

        def pullback(seed):
            np.multiply(stash, seed, out=stash)
            np.multiply(made, stash, out=made)
            scratch[:] = made
            return scratch

        return x**3, pullback

    _, pullback = cp.vjp(lambda x: cube(cube(x)), np.array([1.0, 2.0]))
    assert [pullback(np.ones(2))[0].toList() for _ in range(2)] == [[9, 9 * 2**8]] * 2


def test_a_seed_that_a_custom_pullback_also_captured():
    weights = cp.full(2, 2.0)
    _, pullback = cp.vjp(cp.custom_vjp(lambda x: (x * weights, lambda seed: seed * weights)), np.ones(2))
    weights[:] = 1
    assert pullback(weights)[0].toList() == [2, 2]


def test_a_custom_function_may_keep_an_array_in_an_object_argument():
    @cp.custom_vjp
    def square(layer, x):
        layer.last = 2 * x
        return x * x, lambda seed: (None, seed * layer.last)

    assert cp.grad(lambda x: square(types.SimpleNamespace(), x).sum())(np.array([1.0, 3.0])).tolist() == [2, 6]


def test_a_custom_function_cannot_store_in_a_constant_argument():
    @cp.custom_vjp
    def double(x, out):
        out[:] = 2 * x
        return out, lambda seed: (2 * seed, None)

    with pytest.raises(TypeError, match="cannot change an argument"):
        cp.vjp(lambda x: double(x, cp.zeros(2)), np.ones(2))


def test_a_custom_gradient_of_several_results():
    @cp.custom_vjp
    def split(pair):
        a, b = pair
        return (a + b, a * b), lambda seeds: ((seeds[0] + seeds[1] * b, seeds[0] + seeds[1] * a),)

    check_slopes(lambda a, b: score(split((a, b))[1]), numbers(2), numbers(2, seed=1))


@pytest.mark.parametrize(
    "body, error, complaint",
    [
        (lambda x, outer: x, TypeError, "as a pair"),
        (lambda x, outer: (x * outer, abs), TypeError, "not an argument"),
        (lambda x, outer: (x.__iadd__(1), abs), TypeError, "cannot change"),
        (lambda x, outer: (x, lambda seed: (seed, seed)), TypeError, "each of its 1"),
        (lambda x, outer: (x, lambda seed: seed[:1]), ValueError, r"shape \(1,\)"),
    ],
)
def test_a_custom_gradient_that_would_be_wrong_is_refused(body, error, complaint):
    with pytest.raises(error, match=complaint):
        cp.grad(lambda outer: cp.custom_vjp(lambda x: body(x, outer))(outer).sum())(np.ones(2))


def test_a_torch_function_leaves_its_inputs_alone_and_passes_gradcheck():
    torch = pytest.importorskip("torch")
    device = cp.current_device().replace("gpu", "cuda")

    @cp.torch_function
    def swing(rate, u, v, *, steps):
        for _ in range(steps):
            push(len(u))(rate, u, v)
            move(len(u))(v, u)
        return u[::-1], (v * v).sum(), u > 1

    rate, u, v = (torch.tensor(numbers(6, seed=k), device=device) for k in range(3))
    rate, u = rate.requires_grad_()[::2], u[:3].clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda rate, u: swing(rate, u, v[:3], steps=3)[:2], (rate, u))
    np.testing.assert_array_equal(v.cpu().numpy(), numbers(6, seed=2))
    moved, energy, mask = swing(rate, u, v[:3], steps=1)
    assert moved.requires_grad and energy.shape == () and mask.dtype == torch.bool
    with pytest.raises(TypeError, match="gradient of its gradient"):
        torch.autograd.grad(energy, u, create_graph=True)


def test_a_parameter_that_a_torch_function_captures_is_refused():
    torch = pytest.importorskip("torch")
    device = cp.current_device().replace("gpu", "cuda")
    x, rate = (torch.ones(2, device=device, requires_grad=True) for _ in range(2))
    scale = cp.torch_function(lambda x: x * cp.asarray(rate + 1))
    with pytest.raises((TypeError, BufferError), match="gradient"):
        scale(x)
    with torch.no_grad():
        assert scale(x).tolist() == [2, 2]
