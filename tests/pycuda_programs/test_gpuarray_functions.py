"""`gpuarray`, `cumath` and `curandom`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cudapy as cp
from cudapy import cumath, curandom, driver, gpuarray

MATRIX = np.array([[1.5, -2, 0], [4, 0.25, -6]], np.float32)


def test_making_arrays():
    columns = gpuarray.ones(np.array([2, 3]), np.int16, order="F")
    assert isinstance(columns, gpuarray.GPUArray) and type(columns) is cp.CudaArray
    assert not isinstance(MATRIX, gpuarray.GPUArray)
    assert columns.flags.f_contiguous and columns.flags.forc and columns.get().tolist() == [[1] * 3] * 2
    assert gpuarray.zeros_like(columns, np.int32).strides == (4, 8)
    assert gpuarray.empty_like(columns, order="C").strides == (6, 2)
    assert gpuarray.zeros(()).get() == 0 and gpuarray.zeros(()).dtype == np.float64
    for counted in (gpuarray.arange(3, np.float32), gpuarray.arange(0, 3, 1, dtype=np.float32)):
        assert counted.dtype == np.float32 and counted.get().tolist() == [0, 1, 2]


def test_an_array_over_the_memory_of_another():
    a = gpuarray.to_gpu(MATRIX)
    assert_array_equal(gpuarray.GPUArray((3, 2), a.dtype, gpudata=a.gpudata, order="F").get(), MATRIX.T)
    column = gpuarray.GPUArray(2, a.dtype, gpudata=a.ptr + 4, strides=(12,))
    del a
    assert column.view().get().tolist() == [-2, 0.25]
    with pytest.raises(ValueError, match="20 bytes, but `gpudata` has only 16"):
        gpuarray.GPUArray(5, np.float32, gpudata=column.gpudata)


def test_copies_on_a_stream():
    stream, locked = driver.Stream(), driver.pagelocked_empty_like(MATRIX.T)
    a = gpuarray.to_gpu_async(MATRIX.T, stream=stream)
    assert a.strides == MATRIX.T.strides
    assert_array_equal(a.get_async(stream), MATRIX.T)
    a.set_async(-MATRIX.T, stream)
    a.get_async(stream, locked)
    stream.synchronize()
    assert_array_equal(locked, -MATRIX.T)
    assert a.fill(3, stream=stream) is a
    assert (a.get() == 3).all()


def test_reductions_take_all_the_elements():
    a, some = gpuarray.to_gpu(MATRIX), gpuarray.to_gpu(np.array([0, 3, 4], np.int32))
    whole = gpuarray.sum(a, stream=driver.Stream()), gpuarray.dot(a, a), gpuarray.any(a), gpuarray.all(a)
    assert [result.get() for result in whole] == [-2.25, 58.3125, True, False]
    parts = gpuarray.subset_sum(some, a), gpuarray.subset_min(some, a), gpuarray.subset_dot(some, a, a)
    assert [result.get() for result in parts] == [5.75, 0.25, 18.3125]
    a[0, 0] = math.nan
    assert (gpuarray.min(a).get(), gpuarray.max(a).get()) == (-6, 4)
    with pytest.raises(TypeError, match="`sum` takes a device array.*to_gpu"):
        gpuarray.sum(MATRIX)


@pytest.mark.parametrize("first, second", [("u1", "u1"), ("i2", "i2"), ("u1", "i1"), ("u1", "?")])
def test_the_products_of_narrow_integers_do_not_wrap(first, second):
    x, y = np.full(4, np.iinfo(first).max, first), np.full(4, 100).astype(second)
    a, b, product = gpuarray.to_gpu(x), gpuarray.to_gpu(y), int(x[0]) * int(y[0])
    assert gpuarray.dot(a, b).get() == gpuarray.dot(a, b, np.float64).get() == 4 * product
    assert gpuarray.subset_dot(gpuarray.arange(2), a, b, np.int32).get() == 2 * product


def test_raw_kernels_find_fortran_order_where_pycuda_has_it():
    columns = np.asfortranarray(np.arange(12, dtype=np.float32).reshape(3, 4))
    vectors = [gpuarray.to_gpu(row) for row in MATRIX]
    for array, expected in [
        (gpuarray.to_gpu(columns[:2]), columns[:2]),
        (gpuarray.to_gpu_async(columns[:2]), columns[:2]),
        (gpuarray.to_gpu(columns).reverse(), columns[::-1, ::-1]),
        (gpuarray.stack(vectors, 1), MATRIX.T),
        (gpuarray.stack(vectors, -1), MATRIX.T),
    ]:
        assert_array_equal(driver.from_device(array.gpudata, array.shape, array.dtype, "F"), expected)
    assert gpuarray.stack(vectors).flags.c_contiguous
    assert gpuarray.to_gpu(np.broadcast_to(MATRIX[0], (2, 3))).flags.c_contiguous


def test_elementwise_functions():
    a, out = gpuarray.to_gpu(MATRIX), gpuarray.empty((2, 3), np.float32)
    assert gpuarray.if_positive(a, a, -a, out) is out
    assert_array_equal(out.get(), abs(MATRIX))
    assert_array_equal(gpuarray.maximum(0, a).get(), MATRIX.clip(0))
    assert_array_equal(gpuarray.logical_not(a).get(), MATRIX == 0)
    assert_array_equal(a.mul_add(2, out, 3).get(), 2 * MATRIX + 3 * abs(MATRIX))
    assert_array_equal(a.reverse().get(), MATRIX[::-1, ::-1])
    assert gpuarray.take(a, gpuarray.to_gpu(np.array([5, 0]))).get().tolist() == [-6, 1.5]
    assert_array_equal(gpuarray.concatenate([a, a], 1).get(), np.hstack([MATRIX, MATRIX]))
    assert_array_equal(gpuarray.stack([a.T, out.T], 1).get(), np.stack([MATRIX.T, abs(MATRIX.T)], 1))


def test_cumath():
    a, out = gpuarray.to_gpu(MATRIX), gpuarray.empty((2, 3), np.float32)
    assert cumath.atan(a, out) is out
    assert_allclose(out.get(), np.arctan(MATRIX), rtol=1e-6)
    assert cumath.floor(a.T, driver.Stream()).strides == MATRIX.T.strides
    significands, exponents = cumath.frexp(a)
    assert exponents.dtype == np.float32
    assert_array_equal(cumath.ldexp(significands, exponents).get(), MATRIX)
    assert_array_equal([part.get() for part in cumath.modf(a)], np.modf(MATRIX))


def test_vectors():
    vec = gpuarray.vec
    assert vec.make_uchar3(1, z=3).tolist() == (1, 0, 3) and vec.double2.itemsize == 16
    with pytest.raises(TypeError, match="float2 has 2 components"):
        vec.make_float2(1, 2, 3)


def test_rand_follows_numpys_seed():
    def draw(dtype):
        np.random.seed(7)
        return curandom.rand((50, 40), dtype).get()

    assert_array_equal(draw(np.float32), draw(np.float32))
    assert curandom.rand(9).get().tolist() != curandom.rand(9).get().tolist()
    assert 0 <= draw(np.float32).min() and abs(draw(np.float32).mean() - 0.5) < 0.03
    assert draw(np.int32).min() < -(2**30) and draw(np.int32).max() > 2**30


def test_the_generators_distributions():
    def seeds(count):
        return gpuarray.to_gpu(np.full(count, 11, np.int32))

    generator, count = curandom.XORWOWRandomNumberGenerator(seeds), 40_000
    uniform = generator.gen_uniform(count, np.float32).get()
    assert_array_equal(curandom.XORWOWRandomNumberGenerator(seeds).gen_uniform(count, np.float32).get(), uniform)
    assert 0 < uniform.min() and uniform.max() <= 1 and uniform.dtype == np.float32
    logarithms = np.log(generator.gen_log_normal(count, np.float32, 2, 0.5).get())
    assert_allclose([logarithms.mean(), logarithms.std()], [2, 0.5], atol=0.02)
    means = [0, 0.3, 7, 5000]
    counts = gpuarray.to_gpu(np.repeat(means, count).reshape(4, count))
    generator.fill_poisson(counts)
    assert_allclose([counts.get().mean(1), counts.get().var(1)], [means, means], rtol=0.05)
    nines = (generator.gen_poisson(count, np.uint32, 10).get() == 9).mean()
    assert nines == pytest.approx(math.exp(-10) * 10**9 / math.factorial(9), abs=0.01)
