"""The host side of `cudapy.cuda`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp
from cudapy import cuda

MATRIX = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize("data", [MATRIX, MATRIX.T, MATRIX[:, ::2], [1, 2], [0.1], np.float32(3), np.zeros(2, "u1,f8")])
@pytest.mark.parametrize("on_stream", [False, True])
def test_to_device_keeps_numpys_dtype_and_order(data, on_stream):
    stream, expected = cuda.stream() if on_stream else 0, np.array(data)
    device = cuda.to_device(data, stream)
    back = device.copy_to_host(stream=stream)
    assert_array_equal(back, expected, strict=True)
    for array in (device, back, cuda.device_array_like(device), cuda.pinned_array_like(expected)):
        assert (array.shape, array.dtype, array.strides) == (expected.shape, expected.dtype, expected.strides)
    assert cuda.to_device(device) is cuda.as_cuda_array(device) is device


def test_device_array():
    assert (cuda.device_array(3).dtype, cuda.device_array((2, 3), cp.int16, order="F").strides) == (np.float64, (2, 4))
    assert cuda.device_array((2, 3, 4), np.uint8, strides=(4, 8, 1)).strides == (4, 8, 1)
    assert cuda.device_array(1, int).dtype == np.int64
    with pytest.raises(ValueError, match="strides"):
        cuda.device_array(3, strides=(16,))
    with pytest.raises(ValueError, match="order"):
        cuda.device_array(3, order="K")


def test_copies_check_dtype_and_shape_but_for_extents_of_one():
    device = cuda.device_array((2, 3), order="F")
    assert cuda.to_device(MATRIX[None], to=device) is device
    assert_array_equal(device.copy_to_host(np.empty((2, 1, 3)))[:, 0], MATRIX)
    device[0].copy_to_device(device[1])
    assert device.copy_to_host().tolist() == [[3, 4, 5]] * 2
    for copy in (device.copy_to_device, device.copy_to_host):
        with pytest.raises(TypeError, match="float32"):
            copy(np.zeros((2, 3), np.float32))
        with pytest.raises(ValueError, match="shape"):
            copy(np.zeros((3, 2)))


def test_split_and_the_items_of_a_stream():
    device, stream = cuda.to_device(np.arange(5)), cuda.stream()
    device.setitem(1, 9, stream=stream)
    assert [part.toList() for part in device.split(2)] == [[0, 9], [2, 3], [4]] and device.getitem(1, stream) == 9


def test_pinning_for_a_block():
    host, stream = np.zeros(6), cuda.stream()
    with cuda.pinned(host, host[:0]):
        cuda.to_device(MATRIX.ravel())[2:].copy_to_host(host[2:], stream)
    assert host.tolist() == [0, 0, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="contiguous"), cuda.pinned(host[::2]):
        pass


def test_kernels_write_mapped_memory():
    @cuda.jit
    def number(out):
        out[cuda.grid(1)] += cuda.grid(1)

    shared, ordinary = cuda.mapped_array(3, np.int32), np.ones(3, np.int32)
    number[1, 3](shared)
    with cuda.mapped(ordinary) as view:
        number[1, 3](view)
    assert (shared.tolist(), ordinary.tolist()) == ([0, 1, 2], [1, 2, 3])


def test_devices(capsys):
    with cp.device(cp.current_device()):
        device = cuda.select_device(0)
        assert device == cuda.get_current_device() == cuda.gpus.current == next(iter(cuda.gpus))
    assert cuda.is_available() and cuda.detect() and device.name.decode() in capsys.readouterr().out
    assert device.MULTIPROCESSOR_COUNT > 0 and (device.compute_capability > (0, 0)) == (cp.current_device() != "cpu")
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free <= total
    with pytest.raises(IndexError, match="no device"):
        cuda.select_device(len(cuda.gpus))


def test_arrays_survive_close():
    device = cuda.to_device([1, 2])
    cuda.close()
    assert device.toList() == [1, 2]


def test_streams_and_events():
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    with stream.auto_synchronize():
        start.record(stream)
        end.record(stream=stream)
    assert end.query() and cuda.event_elapsed_time(start, end) >= 0
    assert cuda.external_stream(int(stream)) == stream != cuda.default_stream()


def test_what_is_not_a_device_array():
    assert cuda.is_cuda_array(cuda.device_array(1)) and not cuda.is_cuda_array(MATRIX)
    with pytest.raises(TypeError, match="to_device"):
        cuda.as_cuda_array(MATRIX)


def test_what_we_lack_fails_by_name_and_says_what_to_use():
    with pytest.raises(AttributeError, match=r"`cuda.compile_ptx`; use `kernel.inspect"):
        cuda.compile_ptx
    with pytest.raises(AttributeError, match="`bind`; pass `stream=`"):
        cuda.device_array(1).bind
