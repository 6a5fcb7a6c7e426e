import collections
import sys
import tracemalloc
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp
from cudapy import _core, cuda


@cp.kernel
def count(seen):
    seen[idz, idy, idx] += 1


@cp.kernel
def store(out, value):
    out[0] = value


def stored(value, dtype):
    out = np.zeros(1, dtype)
    store(1)(out, value)
    return out[0]


@pytest.mark.parametrize(
    "launcher",
    [
        lambda: count(6, 4, 2),
        lambda: count([6, 4, 2]),
        lambda: count(cp.dim3(6, 4, z=2), block=(4, 3)),
        lambda: count(np.int32(6), nz=2, ny=4, block=None, stream=None, shared_bytes=0),
        lambda: count[(2, 2, 2), (3, 2)],
        lambda: count[[1, 1, 1], cp.dim3(6, 4, 2), 0, 0],
    ],
)
def test_each_way_to_give_the_threads(launcher):
    seen = np.zeros((3, 5, 7), np.int32)
    launcher()(seen)
    assert (seen[:2, :4, :6] == 1).all() and seen.sum() == 48


@pytest.mark.parametrize(
    "launcher, error, message",
    [
        (lambda: count(), TypeError, "one, two or three"),
        (lambda: count(1, 1, 1, 1), TypeError, "one, two or three"),
        (lambda: count(np.zeros(3)), TypeError, r"kernel\(threads\)\(arguments\)"),
        (lambda: count(5 / 2), TypeError, "//"),
        (lambda: count(-1), ValueError, "negative"),
        (lambda: count(2**64), OverflowError, "exceed"),
        (lambda: count(1, nx=1), TypeError, "twice"),
        (lambda: count(1, grid=1), TypeError, "no option `grid`"),
        (lambda: count(1, block=0), ValueError, "from 1 to 1024"),
        (lambda: count(1, block=(32, 33)), ValueError, "32 x 33 x 1"),
        (lambda: count(1, block=(1, 1, 65)), ValueError, "along z"),
        (lambda: count(1, shared_bytes=-4), ValueError, "negative"),
        (lambda: count[4], ValueError, "blocks"),
        (lambda: count[2**61, 1024], OverflowError, "exceed"),
        (lambda: count(1, stream="fast")(np.zeros((1, 1, 1), np.int32)), TypeError, "stream"),
    ],
)
def test_a_bad_launch_says_what_is_wrong(launcher, error, message):
    with pytest.raises(error, match=message):
        launcher()


def test_a_launch_may_have_more_blocks_along_y_than_one_grid():
    seen = np.zeros((1, 70_000, 1), np.int32)
    count(1, 70_000, block=1)(seen)
    assert (seen == 1).all()


def test_a_kernel_that_cooperates_needs_a_block():
    @cp.kernel
    def meet(out):
        cuda.syncthreads()
        out[idx] = 1

    out = np.zeros(8)
    with pytest.raises(TypeError, match="block="):
        meet(5)(out)
    meet(5, block=4)(out)
    assert out.all()


@cp.kernel
def digits(out, first, /, second=2, *rest, last=9):
    out[0] = first * 10 + second
    for digit in rest:
        out[0] = out[0] * 10 + digit
    out[0] = out[0] * 10 + last


def test_arguments_bind_as_in_python():
    out = [0]
    for args, keywords, expected in [((1,), {}, 129), ((1,), {"last": 4, "second": 3}, 134), ((1, 5, 6, 7), {}, 15679)]:
        digits(1)(out, *args, **keywords)
        assert out == [expected]


@pytest.mark.parametrize(
    "args, keywords, message",
    [
        ((), {}, "missing the argument `first`"),
        ((), {"first": 1}, "positional only"),
        ((1, 2), {"second": 3}, "twice"),
        ((1,), {"lats": 3}, "did you mean `last`"),
        ((1,), {"block": 3}, "first call"),
        (({1: 2},), {}, "`first`.*a dict"),
    ],
)
def test_arguments_that_do_not_bind(args, keywords, message):
    with pytest.raises(TypeError, match=message):
        digits(1)([0], *args, **keywords)


def test_a_number_keeps_its_value_whatever_came_before():
    for value in [-1, 2**64 - 1, 5, np.int8(-3), np.uint64(7), True]:
        assert stored(value, np.float64) == float(value)
    for value in [0.1, np.float32(0.1), np.float16(0.1), 1 + 0.1j, np.complex64(2 - 0.1j)]:
        assert stored(value, np.complex128) == complex(value)
    with pytest.raises(OverflowError, match="value"):
        stored(2**64, np.float64)


def test_declared_numbers_convert_only_upwards():
    # mix : void (bool flag, int8 small, double real, double* out)
    def mix(flag, small, real, out):
        out[0] = flag + small + real

    launch, out = cp.compile(mix)(1), [0.0]
    launch(1, np.int64(-128), 3, out)
    assert out == [-124]
    for arguments, error, name in [
        ((2, 0, 0), OverflowError, "flag"),
        ((0, 128, 0), OverflowError, "small"),
        ((0, 1.0, 0), TypeError, "small"),
        ((0, 0, 1j), TypeError, "real"),
        ((0, 0, [1.0]), TypeError, "real"),
    ]:
        with pytest.raises(error, match=name):
            launch(*arguments, out)


def test_named_tuples_records_objects_and_types_are_arguments():
    @cp.kernel
    def weigh(item, kind, out):
        out[0] = kind(item.mass * item.factor)

    Item = collections.namedtuple("Item", "mass factor")
    record = np.array([(2.5, 3)], [("mass", "f8"), ("factor", "i1")])[0]
    out = np.zeros(1)
    for item, kind, expected in [
        (Item(1.5, 3), float, 4.5),
        (record, cp.int16, 7),
        (types.SimpleNamespace(mass=2.0, factor=4), float, 8),
        (types.SimpleNamespace(mass=3.0, factor=5), float, 15),
    ]:
        weigh(1)(item, kind, out)
        assert out[0] == expected


def test_plain_records_serve_a_declared_struct():
    @cp.struct
    class Box:
        width: cp.float32
        height: cp.float32

        def area(self):
            return self.width * self.height

    @cp.kernel
    def total(boxes: cp.Array[Box], extra, out):
        out[0] = boxes[0].area() + extra.area()

    out = [0.0]
    total(1)(np.array([(2, 3)], [("width", "f4"), ("height", "f4")]), Box(4, 5), out)
    assert out == [26]


def test_a_tuple_of_arrays_is_written_through():
    @cp.kernel
    def cross(pair):
        pair[0][idx] = pair[1][idx]

    pair = np.zeros(2), cp.CudaArray([3, 4])
    cross(2)(pair)
    assert pair[0].tolist() == [3, 4]


def test_a_tuple_of_numbers_serves_as_a_read_only_array():
    @cp.kernel
    def last(values, out):
        out[0] = values[values.shape[0] - 1]

    out = np.zeros(1)
    for length in (3, 500):
        last(1)(tuple(k + 0.1 for k in range(length)), out)
        assert out[0] == length - 1 + 0.1
    with pytest.raises(TypeError, match="out"):
        store(1)((1, 2), 3)


def test_a_repeated_launch_follows_a_change_of_layout_or_mode():
    @cp.kernel
    def copy(source, target):
        target[idx] = source[idx]

    def builds_for(source, mode):
        before, earlier = cp.cache_info(), _core.set_optimize(mode)
        try:
            copy(4)(source, target)
        finally:
            _core.set_optimize(earlier)
        assert target.toList() == source.toList()[:4]
        return cp.cache_info().hits + cp.cache_info().misses - before.hits - before.misses

    whole, target = cp.CudaArray(range(8)), cp.CudaArray([0] * 4)
    launches = [(whole[:4], "always")] * 2 + [(whole[::2], "always"), (whole[:4], "always"), (whole[:4], "off")]
    assert [builds_for(*launch) for launch in launches] == [1, 0, 1, 0, 1]


def test_no_threads_run_nothing_but_the_arguments_are_checked():
    out = [5]
    store(0)(out, 1)
    store[0, 32](out, 1)
    assert out == [5]
    with pytest.raises(TypeError, match="value"):
        store(0)(out)


@pytest.mark.gpu
def test_arrays_of_two_devices_do_not_mix():
    @cp.kernel
    def copy(source, target):
        target[idx] = source[idx]

    with cp.device("cpu"):
        near = cp.CudaArray([1])
    with pytest.raises(TypeError, match="`source` is on the device cpu"):
        copy(1)(near, cp.CudaArray([2]))


def test_a_warm_launch_runs_no_python_and_keeps_no_memory():
    settings, table = types.SimpleNamespace(step=2), cp.CudaArray([1])

    def helper(v, scale=3):
        return v * scale + settings.step + table[0]

    @cp.kernel
    def work(amount, out):
        out[idx] = helper(amount) + cuda.grid(1)

    out, calls = cp.CudaArray([0]), []
    work(1)(1, out)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    try:
        work(1)(2, out)
    finally:
        sys.setprofile(None)
    assert calls == [] and out.toList() == [9]

    references = sys.getrefcount(out), sys.getrefcount(work), sys.getrefcount(settings)
    tracemalloc.start()
    for k in range(2000):
        work(1)(k, out=out)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2000 and references == (sys.getrefcount(out), sys.getrefcount(work), sys.getrefcount(settings))


def test_many_threads_compile_one_kernel_once_and_get_their_own_results():
    @cp.kernel
    def offset(amount, out):
        out[idx] = idx + amount * 1009

    def run(amount):
        out = np.zeros(50, np.int64)
        offset(50)(amount, out)
        return out[-1]

    before = cp.cache_info()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(200))) == [49 + amount * 1009 for amount in range(200)]
    after = cp.cache_info()
    assert after.misses + after.hits - before.misses - before.hits == 1


@pytest.mark.plain_children("the sanitizer loses the status of a program that never starts CUDA")
def test_an_unknown_optimisation_mode_fails_at_import(script):
    importing = script()
    _, errors = importing.finish(importing.start(CUDAPY_OPTIMIZE="very"), status=1)
    assert "CUDAPY_OPTIMIZE must be auto, off or always" in errors


def test_kernel_names_say_that_they_need_a_kernel():
    for use in (lambda: cuda.grid(1), lambda: cuda.atomic.add([0], 0, 1), lambda: [1][cp.idx], lambda: cp.idx < 3):
        with pytest.raises(TypeError, match="only inside a kernel"):
            use()
