import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda, float32, float64, int32, void


def scale(factor, x, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = factor * x[i]


def test_python_floats_are_float64_as_in_numba():
    x, out = np.float32([3]), np.zeros(1)
    cuda.jit(scale)[1, 1](0.1, x, out)
    assert out[0] == 0.1 * 3
    cp.kernel(scale)[1, 1](0.1, x, out)
    assert out[0] == np.float32(0.1) * x[0]


@pytest.mark.parametrize(
    "signature",
    ["void(int32, float32[:], float64[::1])", void(int32, float32[:], float64[::1]), (int32, float32[:], float64[:])],
    ids=["text", "object", "tuple"],
)
def test_a_signature_truncates_a_float(signature):
    out = np.zeros(1)
    cuda.jit(signature)(scale)[1, 1](-2.9, np.float32([3]), out)
    assert out[0] == -6


def test_the_nearest_of_several_signatures_is_taken_whatever_ran_before():
    kernel = cuda.jit(["void(i8, f8[:], f8[:])", "void(f4, f8[:], f8[:])", "void(f8, f8[:], f8[:])"])(scale)
    out = np.zeros(1)
    for factor in [2, 0.1, np.float32(0.1), 0.1, 2]:
        kernel[1, 1](factor, np.ones(1), out)
        assert out[0] == float(factor)
    with pytest.raises(TypeError, match="none of the signatures"):
        kernel[1, 1](2, np.ones(1, np.int8), out)


def test_numbas_options_are_accepted():
    options = dict(inline="always", fastmath=True, debug=True, lineinfo=True, opt=False, cache=True, max_registers=32)
    out = np.zeros(1)
    cuda.jit(link=[], **options)(scale)[1, 1](2, np.ones(1), out)
    assert out[0] == 2


@pytest.mark.parametrize(
    "use, error, message",
    [
        (lambda: cuda.jit(link=["other.cu"]), TypeError, "`link`.*device functions"),
        (lambda: cuda.jit(devise=True), TypeError, "`devise`"),
        (lambda: cuda.jit(max_registers=1000), ValueError, "max_registers"),
        (lambda: cuda.jit("void(flaot32)")(scale), cp.CompileError, "flaot32"),
        (lambda: cuda.jit(scale).inspect_llvm(), AttributeError, "inspect"),
        (lambda: cuda.jit(scale, device=True)(1, 2, 3), TypeError, "py_func"),
        (lambda: cuda.jit(scale, device=True)[1, 1], TypeError, "cannot be launched"),
        (lambda: cuda.jit(scale).forall(-1), ValueError, "negative"),
    ],
)
def test_what_is_lacking_or_wrong_fails_by_name(use, error, message):
    with pytest.raises(error, match=message):
        use()


def test_a_kernel_and_a_device_function_both_serve_as_helpers():
    inner = cuda.jit(scale)

    @cuda.jit("int32(int32)", device=True)
    def whole(v):
        return v

    @cuda.jit
    def outer(x, out):
        inner(whole(2.7), x, out)

    out = np.zeros(1)
    outer[1, 1](np.ones(1), out)
    assert out[0] == 2 and inner.py_func is scale and whole.py_func(2.7) == 2.7


def test_forall_runs_its_tasks_and_rounds_up_only_to_a_given_block():
    kernel, x = cuda.jit(scale), np.ones(20)
    for launcher, expected in [(kernel.forall(0), 0), (kernel.forall(5), 5), (kernel.forall(5, tpb=4), 8)]:
        out = np.zeros(20)
        launcher(1, x, out)
        assert out.sum() == expected


@pytest.mark.parametrize("length", [3, 100_000])
def test_a_captured_host_array_is_constant_from_the_first_launch(length):
    table = np.zeros(length)

    @cuda.jit
    def read(out):
        out[0] = table[-1]

    table[-1] = 1
    for dtype in (np.int32, np.int32, np.int64):
        out = np.zeros(1, dtype)
        read[1, 1](out)
        assert out[0] == 1
        table[-1] += 1


def test_a_captured_device_array_stays_live():
    counter = cuda.to_device(np.zeros(1))

    @cuda.jit
    def bump():
        counter[0] += 1

    bump[1, 1]()
    bump[1, 1]()
    assert counter[0] == 2


add = cuda.reduce(lambda a, b: a + b)


@pytest.mark.parametrize("length", [0, 1, 33, 40_001])
def test_reduce_takes_each_item_and_the_initial_value_once(length):
    values = np.arange(length + 3)
    assert add(cuda.to_device(values), size=length, init=5) == values[:length].sum() + 5


def test_reduce_keeps_the_dtype_and_needs_one_dimension():
    assert type(add(np.ones(3, np.float32))) is np.float32
    with pytest.raises(TypeError, match="one-dimensional"):
        add(np.ones((2, 2)))
