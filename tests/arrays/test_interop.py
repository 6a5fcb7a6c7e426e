"""DLPack, `__cuda_array_interface__` and pickling. The tests of PyTorch, CuPy and JAX skip where those are missing."""

import ctypes
import gc
import pickle
import struct
import sys
import weakref
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp


def slowly_double(rounds, values):
    state = cp.int64(1)
    for _ in range(rounds):
        state = state * 6364136223846793005 + (state >> 7)
    values[idx] = values[idx] * 2 + (state == 0)


def add_into(source, target):
    target[idx] += source[idx]


SLOW = 3_000_000
double, add = cp.compile(slowly_double), cp.compile(add_into)


class OnlyDLPack:
    """An array of a library that we know nothing about."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.fixture
def on_cpu():
    with cp.device("cpu"):
        yield


@pytest.mark.parametrize("code", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())
def test_numpy_shares_memory_both_ways(code, on_cpu):
    host = np.arange(12).reshape(3, 4).astype(code)[::-1, ::2]
    for wrapped in (cp.asarray(host), cp.asarray(OnlyDLPack(host)), cp.asarray(OldDLPack(host))):
        back = np.from_dlpack(wrapped)
        assert wrapped.pointer() == host.ctypes.data == back.ctypes.data
        assert_array_equal(back, host, strict=True)


def test_memory_lives_as_long_as_any_holder(on_cpu):
    host = np.arange(4)
    alive = weakref.ref(host)
    holder, unused = np.from_dlpack(cp.asarray(OnlyDLPack(host))[1:]), cp.asarray(host).__dlpack__()
    del host
    gc.collect()
    assert alive() is not None and holder.tolist() == [1, 2, 3]
    del holder, unused
    cp.synchronize()
    assert alive() is None


def test_an_export_follows_queued_work():
    values = cp.CudaArray([1, 2])
    double(2)(SLOW, values)
    assert np.from_dlpack(values, device="cpu").tolist() == [2, 4]


def test_read_only_arrays_stay_so(on_cpu):
    host = np.arange(3)
    host.flags.writeable = False
    wrapped = cp.asarray(OnlyDLPack(host))
    assert not np.from_dlpack(wrapped[1:]).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        wrapped[0] = 1
    with pytest.raises(TypeError, match="`values`, which is read-only"):
        double(1)(0, OnlyDLPack(host))


def test_asarray_copies_only_what_it_cannot_share():
    ours, swapped = cp.CudaArray([1]), np.array([1, 2], ">i2")
    assert cp.asarray(ours) is ours and cp.asarray([0.5]).toList() == [0.5] and cp.asarray(swapped).toList() == [1, 2]


@pytest.mark.parametrize("data", [[[1], []], np.zeros(1, "i4,i4")], ids=["ragged", "structured"])
def test_what_dlpack_cannot_describe(data):
    with pytest.raises(BufferError):
        cp.CudaArray(data).__dlpack__()


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack])
def test_any_dlpack_object_is_an_argument(wrap):
    values = cp.CudaArray([1, 2, 3, 4], cp.int64)
    double(2)(0, wrap(values[::-2]))
    assert values.toList() == [1, 4, 3, 8]


def test_a_launch_on_another_librarys_host_array_waits(on_cpu):
    host = np.array([1, 2])
    double(2)(SLOW, OnlyDLPack(host))
    assert host.tolist() == [2, 4]


def test_another_librarys_host_array_may_change_once_it_is_copied(on_cpu):
    host, busy, target = np.array([1, 2]), cp.CudaArray([1]), cp.CudaArray([0, 0], cp.int64)
    double(1)(SLOW, busy)
    copy = cp.CudaArray(OnlyDLPack(host))
    host += 10
    double(1)(SLOW, busy)
    target.set(OnlyDLPack(host))
    host += 10
    assert (copy.toList(), target.toList()) == ([1, 2], [11, 12])


class HandMadeDLPack:
    """One float32 on the host, with a deleter that is Python code."""

    NAME = b"dltensor_versioned"

    def __init__(self, major=1, has_memory=True, lanes=1):
        self.deleted = []
        self.value, self.shape = ctypes.c_float(2.5), ctypes.c_int64(1)
        self.deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.deleted.append)
        head = (major, 0, 0, ctypes.cast(self.deleter, ctypes.c_void_p).value, 0)
        data = ctypes.addressof(self.value) if has_memory else 0
        tensor = (data, 1, 0, 1, 2, 32, lanes, ctypes.addressof(self.shape), 0, 0)
        self.managed = ctypes.create_string_buffer(struct.pack("IIPPQ PiiiBBHPPQ", *head, *tensor))

    def __dlpack__(self, **_):
        signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return signature(("PyCapsule_New", ctypes.pythonapi))(self.managed, self.NAME, None)


def test_null_strides_mean_c_order_and_the_deleter_runs_once(on_cpu):
    producer = HandMadeDLPack()
    assert cp.asarray(producer).toList() == [2.5]
    assert len(producer.deleted) == 1


@pytest.mark.parametrize(
    "fault, error, text",
    [
        ({"major": 2}, BufferError, "DLPack 2"),
        ({"lanes": 4}, TypeError, "no type"),
        ({"has_memory": False}, TypeError, "no memory"),
    ],
)
def test_a_refused_capsule_is_deleted_and_its_error_survives(fault, error, text):
    producer = HandMadeDLPack(**fault)
    with pytest.raises(error, match=text):
        cp.asarray(producer)
    assert len(producer.deleted) == 1


def test_an_object_that_answers_every_attribute_is_not_an_array():
    class Settings(dict):
        __getattr__ = dict.__getitem__

    with pytest.raises(TypeError, match="expected a list"):
        cp.CudaArray(type("Proxy", (), {"__getattr__": lambda self, name: getattr(0, name)})())
    assert cp._arrays.foreign.import_array(Settings(), "it") is None


@pytest.mark.gpu
def test_the_cuda_array_interface_both_ways():
    values = cp.CudaArray(np.arange(6).reshape(3, 2))
    other = SimpleNamespace(__cuda_array_interface__=values[::-1, 1].__cuda_array_interface__)
    double(3)(0, other)
    assert cp.asarray(other).toList() == [10, 6, 2] and values.toList() == [[0, 2], [2, 6], [4, 10]]
    records = cp.CudaArray(np.ones(2, np.dtype("u1,f8", align=True)))
    assert cp.cuda.from_cuda_array_interface(records.__cuda_array_interface__, records).dtype == records.dtype


@pytest.mark.gpu
def test_a_launch_is_ordered_both_ways_with_the_stream_that_an_interface_names():
    """Neither stream is the default one, so only the launch's own events order them."""
    theirs, ours, one = cp.Stream(), cp.Stream(), cp.CudaArray([1])
    for _ in range(2):  # Loading a kernel may wait for the whole device.
        values = cp.CudaArray([1])
        other = SimpleNamespace(__cuda_array_interface__={**values.__cuda_array_interface__, "stream": theirs.handle})
        with theirs:
            double(1)(SLOW, values)
            add(1)(one, values)
            double(1, stream=ours)(SLOW, other)
            add(1)(one, values)
        assert values.toList() == [7]


@pytest.mark.parametrize(
    "change, error, text",
    [
        ({"mask": object()}, TypeError, "mask"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"strides": (6,)}, TypeError, "strides"),
        ({"typestr": ">f4"}, TypeError, "byte-swapped"),
        pytest.param({}, TypeError, "memory that a GPU can reach", marks=pytest.mark.gpu),
    ],
)
def test_bad_cuda_array_interfaces(change, error, text):
    host = np.zeros(4, np.float32)
    interface = {"version": 3, "shape": (2,), "typestr": "<f4", "data": (host.ctypes.data, False), **change}
    with pytest.raises(error, match=text):
        cp.asarray(SimpleNamespace(__cuda_array_interface__=interface))


def test_an_array_on_the_cpu_has_no_cuda_array_interface(on_cpu):
    assert not hasattr(cp.CudaArray([1]), "__cuda_array_interface__")


def test_another_thread_may_be_halfway_through_importing_torch(monkeypatch):
    class Series:
        def __array__(self, dtype=None, copy=None):
            return np.arange(3)

    monkeypatch.setitem(sys.modules, "torch", ModuleType("torch"))
    assert cp.CudaArray(Series()).toList() == [0, 1, 2]


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if cp.current_device() != "cpu" and not module.cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    with module.device(cp.current_device().replace("gpu", "cuda")):
        yield module


def test_torch_round_trip(torch):
    tensor = torch.arange(6.0).reshape(3, 2)
    double(3)(0, tensor[:, 1])
    assert tensor.tolist() == [[0, 2], [2, 6], [4, 10]]
    back = torch.from_dlpack(cp.asarray(tensor.T))
    assert (back.data_ptr(), back.stride()) == (tensor.data_ptr(), (1, 2))
    assert torch.from_dlpack(cp.CudaArray(tensor.bfloat16())).dtype == torch.bfloat16


def test_tensors_that_a_kernel_would_misread_are_refused(torch):
    waves = torch.ones(2, dtype=torch.complex64)
    for tensor, fix in [
        (torch.ones(2, requires_grad=True), "detach"),
        (waves.conj(), "resolve_conj"),
        (waves.conj().imag, "resolve_neg"),
        (torch.ones(2).to_sparse(), "to_dense"),
    ]:
        with pytest.raises(TypeError, match=f"`values`.*{fix}"):
            double(1)(0, tensor)


@pytest.mark.gpu
def test_a_host_tensor_is_refused_on_the_gpu(torch):
    with pytest.raises(TypeError, match="`values`.*move it to the GPU"):
        double(1)(0, torch.ones(2, device="cpu"))


@pytest.mark.gpu
@pytest.mark.parametrize("way", ["their stream", "our stream", "with our array"])
def test_a_launch_runs_between_torchs_earlier_and_later_work(torch, way):
    """PyTorch's side streams are not ordered with ours. A launch too early or too late gives 6, not 9."""
    tensor, zero, stream = torch.zeros(1), cp.CudaArray([0.0]), cp.Stream() if way == "our stream" else None

    def add_and_double(rounds, extra, values):
        slowly_double(rounds, values)
        values[idx] += extra[idx]

    kernel, their_zero = cp.compile(add_and_double), torch.zeros(1)
    # Loading a kernel waits for the whole device, so the first round only warms up.
    for _ in range(2):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor.fill_(1)
            torch.cuda._sleep(200_000_000)
            tensor.fill_(3)
            kernel(1, stream=stream)(SLOW, zero if way == "with our array" else their_zero, tensor)
            result = (tensor + 3).item()
    assert result == 9


@pytest.mark.gpu
def test_torch_cannot_overwrite_a_tensor_that_we_are_still_copying(torch):
    tensor, busy = torch.ones(1), cp.CudaArray([1.0])
    for _ in range(2):
        tensor.fill_(1)
        torch.cuda.synchronize()
        double(1)(SLOW, busy)
        with torch.cuda.stream(torch.cuda.Stream()):
            copy = cp.CudaArray(tensor)
            tensor.zero_()
        assert copy.toList() == [1]
        torch.cuda.synchronize()


@pytest.mark.gpu
def test_torch_follows_our_work_on_an_export(torch):
    values = cp.CudaArray([1.0])
    for expected in (2, 4):
        double(1)(SLOW, values)
        with torch.cuda.stream(torch.cuda.Stream()):
            assert torch.from_dlpack(values).item() == expected


@pytest.mark.gpu
def test_a_launch_joins_a_torch_graph(torch):
    tensor, ours = torch.zeros(2), cp.CudaArray([1.0, 2.0])
    add(2)(ours, tensor)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        add(2)(ours, tensor)
    graph.replay()
    graph.replay()
    assert tensor.tolist() == [3, 6]


@pytest.mark.gpu
def test_memory_that_is_released_meanwhile_does_not_spoil_a_torch_graph(torch):
    tensor, ours, spare = torch.zeros(2), cp.CudaArray([1.0, 2.0]), cp.CudaArray([1])
    add(2)(ours, tensor)
    double(1)(SLOW, OnlyDLPack(cp.CudaArray([1])))  # Held until a later call finds that the launch has finished.
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        del spare
        add(2)(ours, tensor)
    graph.replay()
    assert tensor.tolist() == [2, 4]


@pytest.mark.gpu
def test_a_cupy_capture_survives_a_free_and_its_stream_may_then_be_dropped():
    cupy = pytest.importorskip("cupy")
    theirs, ours, spare = cupy.zeros(2), cp.CudaArray([1.0, 2.0]), cp.CudaArray([0])
    add(2)(ours, theirs)
    cp.synchronize()
    with cupy.cuda.Stream() as stream:
        stream.begin_capture()
        add(2)(ours, theirs)
        del spare
        graph = stream.end_capture()
    del stream
    graph.launch()
    assert ours.toList() == [1, 2] and theirs.tolist() == [2, 4]


@pytest.mark.gpu
def test_cupy_round_trip_on_its_current_stream():
    cupy = pytest.importorskip("cupy")
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            theirs = cupy.arange(4.0)
            double(2)(SLOW, theirs[::-2])
            assert theirs.tolist() == [0, 2, 2, 6]
            assert cp.Stream(stream).handle == stream.ptr
            ours = cp.asarray(theirs)
            for back in (cupy.asarray(ours), cupy.from_dlpack(ours)):
                assert back.data.ptr == theirs.data.ptr


def test_jax_arrays_are_read_only_arguments(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if (jax.default_backend() == "cpu") != (cp.current_device() == "cpu"):
        pytest.skip("JAX is on another device")
    theirs, ours = jax.numpy.arange(3.0), cp.CudaArray([1.0] * 3)
    add(3)(theirs, ours)
    assert jax.numpy.from_dlpack(ours).tolist() == [1, 2, 3]
    with pytest.raises(TypeError, match="read-only"):
        double(1)(0, theirs)


def pickled_arrays():
    return [
        cp.CudaArray(np.arange(6, dtype=np.int16).reshape(2, 3)).T[::-1],
        cp.CudaArray([[0.5], [], [1.5, 2.5]])[1:],
        cp.CudaArray([259], cp.bfloat16),
        cp.CudaArray(np.array([(1, 0.5)], "u1,f8")),
        cp.CudaArray(np.array(True)),
    ]


def contents(arrays):
    return [(array.shape, array.elemType(), array.toList()) for array in arrays]


def test_pickling():
    assert contents(pickle.loads(pickle.dumps(pickled_arrays()))) == contents(pickled_arrays())


def test_the_kept_pickle_of_version_1_still_loads():
    kept = (Path(__file__).parent / "arrays_version_1.pickle").read_bytes()
    assert contents(pickle.loads(kept)) == contents(pickled_arrays())


def test_a_newer_pickle_asks_for_an_upgrade():
    load, (version, state) = cp.CudaArray([1]).__reduce__()
    with pytest.raises(cp.CudaPyError, match="upgrade"):
        load(version + 1, state)


def test_a_pickled_array_keeps_fortran_order():
    host = np.arange(12.0).reshape(4, 3).T
    loaded = pickle.loads(pickle.dumps(cp.array(host.T).T))
    assert loaded.strides == host.strides and loaded.tolist() == host.tolist()
