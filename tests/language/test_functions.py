"""Helpers, closures and recursion."""

import numpy as np

import cudapy as cp
from cudapy import cuda


def test_a_recursive_result_widens_to_its_fixed_point(like_python):
    def even_sum(v, k):
        return 0 if k == len(v) else odd_sum(v, k + 1) + 1

    def odd_sum(v, k):
        if k < len(v):
            return even_sum(v, k + 1) + v[k]
        return 0

    def halves(v):
        if len(v) == 1:
            return v[0], 1
        left, right = halves(v[: len(v) // 2]), halves(v[len(v) // 2 :])
        return left[0] / 2 + right[0], left[1] + right[1]

    def run(v, out):
        out[0], out[1] = even_sum(v, 0), odd_sum(v, 0)
        out[2], out[3] = halves(v)

    like_python(run, [0.5, 1.25, 2.0, 4.5, 8.0], [0.0] * 4)


def test_closures_bind_late_and_can_change_their_variables(like_python):
    def adder(n):
        return lambda x: x + n

    def run(v, out):
        scale, calls = 2, 0

        def scaled(x, offset=scale):
            nonlocal calls
            calls += 0.5
            if x < 0:
                return 0
            return x * scale + offset

        scale = 10
        for x in v:
            out[0] += scaled(x)
            scale += 1
        add_first, add_second = adder(v[0]), adder(v[1])
        out[1], out[2] = calls, add_first(100) * add_second(1)

    like_python(run, [1, -2, 3], [0.0] * 3)


def test_nested_functions_recurse(like_python):
    def repeat(f, times, x):
        return x if times == 0 else repeat(f, times - 1, f(x))

    def run(v, out):
        base = v[0]

        def power(n):
            return 1 if n == 0 else base * power(n - 1)

        out[0] = power(v[1])
        base = 0.5
        out[1], out[2] = power(3), repeat(lambda x: x * base + v[1], 4, 1)

    like_python(run, [3, 5], [0.0] * 3)


def test_a_helper_gets_the_constants_that_it_needs(results):
    def ramp(size, dtype):
        values = cuda.local.array(size, dtype)
        for k in range(size):
            values[k] = k + 0.5
        return values

    def pick(items, which):
        return items[which]

    def rank(a):
        return a[0] if a.ndim == 1 else rank(a[0]) + 10

    def run(m, out):
        whole, real = ramp(3, cp.int8), ramp(4, out.dtype)
        out[0], out[1], out[2] = sum(whole), sum(real), rank(m)
        out[3] = pick((real, 7), 0)[1] + pick((real, 7), 1)

    assert results(run, np.ones((1, 1, 1)), count=4) == [3, 8, 21, 8.5]


def test_every_kind_of_parameter(like_python):
    def mix(a, /, b=2, *rest, scale=1, shift=None):
        total = a + b + sum(rest)
        return total * scale if shift is None else total + shift

    def find(v, wanted):
        for k, x in enumerate(v):
            if x == wanted:
                return k
        return None

    def run(v, out):
        out[0], out[1], out[2] = mix(v[0]), mix(1, 2, *(v[1], 4), scale=3), mix(1, shift=v[2], b=0)
        for wanted in (6, 8):
            if (place := find(v, wanted)) is not None:
                out[3] += place + 10

    like_python(run, [5, 6, 7], [0] * 4)


def test_a_call_takes_the_best_of_several_signatures():
    @cuda.jit(["int32(int32)", "float32(float32)", "float64(float64)"], device=True)
    def third(x):
        return x / 3

    @cuda.jit
    def run(n, x, out):
        out[0], out[1], out[2] = third(n[0]), third(x[0]), third(7.0)

    out = np.zeros(3)
    run[1, 1](np.array([7], np.int32), np.array([7], np.float32), out)
    assert out.tolist() == [2, float(np.float32(7 / 3)), 7 / 3]
