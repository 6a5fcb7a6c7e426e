"""Statements, the order of evaluation, and what variables hold where paths meet."""

import numpy as np
import pytest

import cudapy as cp


def test_a_loop_variable_is_pythons(like_python):
    def loops(n, out):
        k = -1
        for k in range(n):
            out[0] += k
            k *= 10
        out[1] = k
        for k in range(0):
            out[2] = k
        out[2] += k
        for i in range(3):
            for i in range(i, 5):
                n -= 1
            out[3] += i

    like_python(loops, 4, [0] * 4)
    like_python(loops, 0, [0] * 4)


def test_jumps_out_of_nested_loops_and_their_else(like_python):
    def search(v, out):
        for i in range(len(v)):
            j = 0
            while j < i:
                j += 1
                if v[j] == 3:
                    continue
                if v[j] + i == 9:
                    break
                out[0] += j
            else:
                if i == 6:
                    break
                continue
            for step in (1, 2.5, 4):
                if step > i:
                    break
                if step == 1:
                    continue
                out[1] += step
            else:
                out[2] += 1
        out[3] = i * 10 + j

    like_python(search, [1, 3, 6, 5, 3, 0, 2, 8], [0.0] * 4)


def test_chains_and_short_circuits_guard_what_follows(like_python):
    def probe(v, out):
        for j in range(-1, 5):
            out[0] += 0 <= j < len(v) and v[j] > 0
            out[1] += j < 0 or j >= len(v) or v[j]
            out[2] += v[j] if 0 <= j < len(v) else 100
            if 0 <= j < len(v) > v[j] != 0 and (q := 12 // v[j]) > 0:
                out[3] += q

    like_python(probe, [2, 0, -4], [0] * 4)


def test_each_operand_is_evaluated_once_and_in_order(like_python):
    def ticket(c):
        c[0] += 1
        return c[0]

    def order(c, out):
        out[ticket(c)] += ticket(c)
        out[0] = c[0] + ticket(c) * c[0]
        x = 1
        out[2] = x + (x := 5) * x
        out[3], out[ticket(c)] = ticket(c), c[0]
        out[4] = min(ticket(c), ticket(c)) < ticket(c) < ticket(c)
        c[0] += ticket(c)

    like_python(order, [0], [0] * 8)


def test_a_variable_may_start_as_none(like_python):
    def gaps(v, out):
        previous = best = None
        for k in range(len(v)):
            if k > 0:
                out[0] += abs(v[k] - previous)
                out[2] += earlier  # noqa: F821
            if best is None or v[k] < best[0]:
                best = v[k], k
            previous = earlier = v[k]
        out[1] = best[1] if best else -1

    like_python(gaps, [4.0, 1.5, 3.0], [0.0] * 3)
    like_python(gaps, np.zeros(0), [0.0] * 3)


def test_using_none_or_nothing_is_a_fault():
    def last(v, which, out):
        found = None
        for item in v:
            found = item
        out[0] = found + 1 if which else item

    kernel = cp.compile(last)
    with pytest.raises(TypeError, match="`found` is None"):
        kernel(1)(np.zeros(0), True, np.zeros(1))
    with pytest.raises(UnboundLocalError, match="item"):
        kernel(1)(np.zeros(0), False, np.zeros(1))


def test_a_name_may_be_reused_for_another_kind_of_value(like_python):
    def reuse(m, out):
        for k in range(2):
            item = m[k]
            if item[0] > 1:
                item = item[1]
                out[k] = item
        item = 5, 6
        a, b = m[0], m[1]
        for _ in range(3):
            a, b = b, a
            a[0] += item[1]

    like_python(reuse, [[1, 2], [3, 4]], [0, 0])


def test_tuples(like_python):
    def tuples(v, out):
        first, *middle, last = (*(v[0], v[1]), v[2]) + (4, 5) * 2
        squares = tuple(k * k for k in range(12))
        out[0], out[1], out[2] = first + last, middle[v[0]], squares[-v[1]]
        out[3] = ((v[0], v[1]) < (v[0], v[2])) + 2 * (middle[::2] == [2, 4, 4]) + 4 * (v[1] in range(0, 9, 2))
        out[4] = sum(a * b for a, b in zip(squares * 9, reversed(range(200)), strict=False))
        for k, (a, b) in enumerate(zip((1.5, 2, 3, 4), v, strict=False), start=1):
            out[5] += k * a * b

    like_python(tuples, [1, 2, 3], [0.0] * 6)


def test_generators(like_python):
    def generators(v, out):
        k = 100
        out[0] = sum(i * j for i in range(4) for j in v if j > i if j != 5)
        out[1] = any((hit := k) > 4 for k in v) and hit + k
        out[2] = max((x for x in v if x > 50), default=-1) + min(v, key=lambda x: abs(x - 4))
        out[3] = min((abs(x), k) for k, x in enumerate(v))[1]
        for n, x in enumerate(x * 2 for x in v if x % 2):
            if n == 0:
                continue
            if x < 0:
                break
            out[4] += x
        out[5] = sum([x / 2 for x in v]) + all(12 // x for x in (v[0], 13, v[0] - v[0]))

    like_python(generators, [3, 5, 7, -1, 9], [0.0] * 6)


def test_the_extreme_of_nothing_is_a_fault():
    def largest(v):
        v[0] = max(x for x in v if x < 0)

    with pytest.raises(ValueError, match="empty"):
        cp.compile(largest)(1)(np.ones(3))


def test_assert_and_raise_format_their_values():
    class TooHeavyError(ValueError):
        pass

    def weigh(m):
        assert m[0] > 0, f"mass {m[0]:.1f} of thread {idx}"
        if m[0] > 9:
            raise TooHeavyError(f"{(idx, m[0])} is {'heavy':>6}")

    kernel = cp.compile(weigh)
    with pytest.raises(AssertionError, match=r"mass -2\.0 of thread 0"):
        kernel(1)(np.array([-2.04]))
    with pytest.raises(TooHeavyError, match=r"\(0, 10\.5\) is  heavy"):
        kernel(1)(np.array([10.5]))
    cp.compile(weigh, checked=False)(1)(np.array([-2.0]))


def test_print_chooses_its_text_at_run_time(capfd):
    def report(v):
        for n in v:
            size = "small"
            if n > 2:
                size = "large" if n < 9 else "huge"
            print(n, "even" if n % 2 == 0 else "odd", f"[{size}]", size == "huge", n if n > 1 else None, sep="|")

    report([1, 4, 9])
    expected = capfd.readouterr().out
    cp.compile(report)(1)(np.array([1, 4, 9]))
    cp.synchronize()
    assert capfd.readouterr().out == expected
