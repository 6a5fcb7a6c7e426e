"""Operators, ufuncs and the functions that make arrays, against NumPy."""

import contextlib
import operator

import numpy as np
import pytest

import cudapy as cp
from random_arrays import DTYPES, assert_same, both, check, pair_of, pick, values_of

EXACT = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift eq ne lt le gt ge".split()
IN_PLACE = "iadd isub imul itruediv ifloordiv imod iand ior ixor ilshift irshift".split()
SHAPES = [(), (1,), (37,), (0, 3), (5, 7), (3, 1, 4), (2, 3, 2, 3)]
NUMBERS = [True, 0, 3, -2, 300, 2**40, 2**63, -(2**70), 0.1, float("nan"), 2j, np.float32(1.5), np.int8(-3)]


def operand_for(rng, shape):
    if rng.random() < 0.3:
        return (pick(rng, NUMBERS),) * 2
    return pair_of(rng, pick(rng, DTYPES), [n if rng.random() < 0.7 else 1 for n in shape[rng.integers(2) :]])


def has_complex(*pairs):
    return any(np.iscomplexobj(host) for host, _ in pairs)


def test_random_operators(case_rng):
    shape = pick(case_rng, SHAPES)
    pairs = [pair_of(case_rng, pick(case_rng, DTYPES), shape), operand_for(case_rng, shape)][:: pick(case_rng, [1, -1])]
    name = pick(case_rng, EXACT)
    if has_complex(*pairs) and name in ("mul", "truediv"):
        name = "sub"  # Their infinities differ, and `test_ufuncs` has finite values.
    check(getattr(operator, name), *pairs)


def test_random_operators_in_place(case_rng):
    shape = pick(case_rng, SHAPES[1:])
    target, other = pair_of(case_rng, pick(case_rng, DTYPES[:-2]), shape), operand_for(case_rng, shape)
    check(getattr(operator, pick(case_rng, IN_PLACE)), target, other)
    assert_same(target[1], target[0])


@pytest.mark.parametrize(
    "function, values",
    [
        (lambda a: a + a, np.array([200, 7], np.uint8)),
        (lambda a: divmod(a, a[::-1]), np.array([-128, 7, 0, -1], np.int8)),
        (lambda a: 0.1 * a, np.array([3, 7], np.float32)),
        (lambda a: a + 300, np.array([1], np.uint8)),
        (lambda a: a + 300, np.array([], np.uint8)),
        (lambda a: a < -1, np.array([1], np.uint8)),
        (lambda a: a**a, np.array([2, -1], np.int32)),
        (lambda a: a**-3, np.array([2], np.int32)),
        (lambda a: a**0.5, np.array([4, -np.inf])),
        (lambda a: -a, np.array([True])),
        (lambda a: a + np.ones(3), np.zeros(2)),
        (lambda a: np.arange(3) * a + [[1], [2]], np.array([1, 2, 3], np.float32)),
        (lambda a: np.where(a > 1, a, 0.5), np.array([1, 2], np.float32)),
        (lambda a: a.clip(-1, 5), np.array([1, 200], np.uint8)),
        (lambda a: np.clip(a, 0, a[::-1]), np.array([np.nan, -1, 3, 2])),
        (lambda a: a.astype(np.int16), np.array([-2.7, 300.5])),
        (lambda a: np.add(a, a, dtype=np.int32), np.array([200], np.uint8)),
    ],
)
def test_numpys_rules(function, values):
    check(function, both(values))


UFUNCS = """absolute arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_count cbrt ceil conjugate copysign cos
    cosh deg2rad divide divmod exp exp2 expm1 fabs floor fmax fmin fmod frexp gcd heaviside hypot invert isfinite isinf
    isnan ldexp left_shift less log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor
    maximum minimum modf multiply negative positive rad2deg right_shift rint sign signbit sin sinh sqrt square tan tanh
    trunc""".split()


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4", "c16"])
def test_ufuncs(dtype):
    def apply_all(*operands):
        """Fused, they cost one kernel."""
        results = ()
        for ufunc in [getattr(np, name) for name in UFUNCS]:
            with contextlib.suppress(TypeError):
                result = ufunc(*operands[: ufunc.nin])
                results += result if ufunc.nout > 1 else (result,)
        return results

    operands = values_of(np.random.default_rng(1), dtype, (2, 200))
    with np.errstate(all="ignore"):
        assert_same(cp.fuse(apply_all)(*operands), apply_all(*operands), ulps=16)


@pytest.mark.parametrize("shift", [slice(1, None), slice(None, 0, -1)], ids=["shifted", "reversed"])
def test_an_operand_may_overlap_the_target(shift):
    def update(a):
        a[shift] += a[:-1]
        return a

    check(update, both(np.arange(5000)))


def test_results_with_no_dimensions_are_numbers():
    total = cp.CudaArray(np.array([1.5, 2])).sum()
    assert (total.shape, float(total), int(total), bool(total > 4)) == ((), 3.5, 3, False)
    assert 2 in cp.CudaArray(np.array([1.5, 2]))


def test_bfloat16_rounds_each_result():
    values = cp.CudaArray([256.0, 1.5], cp.bfloat16) + 1
    assert (values.elemType(), values.toList()) == (cp.bfloat16, [256.0, 2.5])


@pytest.mark.parametrize(
    "use, error, text",
    [
        (lambda a: np.polyval(a, 1), TypeError, "`np.polyval`"),
        (lambda a: np.add.reduceat(a, [0]), TypeError, "`np.add.reduceat`"),
        (lambda a: np.add(a, a, where=a > 0), TypeError, "`where=`"),
        (lambda a: np.add(a, a, order="F"), TypeError, "`order=`"),
        (lambda a: operator.iadd(np.ones(2), a), TypeError, "cannot be stored in a `ndarray`"),
        (lambda a: a + "text", TypeError, "unsupported operand"),
        (lambda a: a == None, TypeError, "`NoneType`"),
        (lambda a: a + [a, a], TypeError, "list of numbers"),
        (lambda a: a + cp.CudaArray([[1], [2, 3]]), TypeError, "ragged"),
        (lambda a: a + cp.zeros(2, [("x", "f4")]), TypeError, "records"),
        (lambda a: operator.iadd(a, cp.zeros((3, 2))), ValueError, "cannot be stored"),
    ],
)
def test_what_is_lacking_is_refused(use, error, text):
    with pytest.raises(error, match=text):
        use(cp.CudaArray([1.0, 2.0]))


@pytest.mark.parametrize(
    "make",
    [
        lambda xp: xp.zeros((2, 3)),
        lambda xp: xp.ones(3, int),
        lambda xp: xp.full((2, 2), 7),
        lambda xp: xp.full_like(xp.empty(3, np.int8), 2.9),
        lambda xp: np.ones_like(xp.zeros((0, 2), bool)),
        lambda xp: xp.zeros_like([1, 2], shape=4),
        lambda xp: xp.arange(5),
        lambda xp: xp.arange(9, -3, -4),
        lambda xp: xp.arange(3, 1),
        lambda xp: xp.arange(0.3, 2, 0.1),
        lambda xp: xp.linspace(0.1, 7, 23),
        lambda xp: xp.linspace(2, 3, 4, endpoint=False),
        lambda xp: xp.linspace(2, 3, 1),
    ],
)
def test_making_arrays(make):
    assert_same(make(cp), make(np))


def test_comparing_whole_arrays():
    a = np.array([1, 1, 0, np.inf, np.inf, np.nan, 5])
    b = np.array([1 + 1e-6, 1.1, 1e-9, np.inf, -np.inf, np.nan, np.inf])
    x = cp.CudaArray(a)
    for options in ({}, {"rtol": 0.2, "atol": 0.0, "equal_nan": True}):
        assert np.isclose(x, b, **options).tolist() == np.isclose(a, b, **options).tolist()
    assert (np.allclose(x[:1], b[:1]), np.allclose(x[:2], b[:2])) == (True, False)
    assert [np.array_equal(x[:2], other) for other in ([1.0, 1.0], [1.0, 2.0], [1.0])] == [True, False, False]
    assert (np.array_equal(x, a), np.array_equal(x, a, equal_nan=True)) == (False, True)
    assert not np.array_equal(cp.CudaArray(np.float32(0.1)), 0.1)


@pytest.mark.filterwarnings("error")
def test_complex_infinities_are_close_to_themselves():
    host = np.array([complex(np.inf, 0), complex(1, np.inf), np.nan])
    x = cp.CudaArray(host)
    assert np.isclose(x, host, rtol=0).tolist() == np.isclose(host, x).tolist() == [True, True, False]


@pytest.mark.parametrize("compare", [np.isclose, np.allclose, np.array_equal])
def test_comparing_stacks_a_list_of_arrays_on_the_device(compare):
    x = cp.CudaArray([[1.0], [2.0]])
    assert np.all(compare(x, list(x))) and not np.any(compare(x, list(x)[::-1]))
