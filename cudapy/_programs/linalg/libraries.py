"""Finds, loads and calls cuBLAS, cuSOLVER and cuFFT."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from ... import _core
from ..._core import CudaArray
from ..._errors import CudaError, OutOfMemoryError

LETTERS = {"float32": "S", "float64": "D", "complex64": "C", "complex128": "Z"}
PLAIN, TRANSPOSED = 0, 1  # cublasOperation_t


class Library(NamedTuple):
    title: str
    name: str
    versions: tuple[int, int]  # Of its file, in CUDA 12 and in CUDA 13.
    create: str
    set_stream: str
    out_of_memory: int  # Its status for that.


BLAS = Library("cuBLAS", "cublas", (12, 13), "cublasCreate_v2", "cublasSetStream_v2", 3)
SOLVER = Library("cuSOLVER", "cusolver", (11, 12), "cusolverDnCreate", "cusolverDnSetStream", 2)
FFT = Library("cuFFT", "cufft", (11, 12), "cufftCreate", "cufftSetStream", 2)

# A thread has a handle to itself while it makes calls. They are never destroyed, which would wait for the device.
_idle_handles: dict[tuple[str, str], collections.deque[ctypes.c_void_p]] = collections.defaultdict(collections.deque)


def serve(array: CudaArray) -> bool:
    """Whether the libraries can work on this array's device."""
    return array.device != "cpu"


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call_driver(name: str, *arguments: Any) -> None:
    if status := getattr(_driver(), name)(*arguments):
        raise CudaError(f"the CUDA driver's {name} failed with error {status}")


@functools.cache
def _primary_context(device: str) -> ctypes.c_void_p:
    handle, context = ctypes.c_int(), ctypes.c_void_p()
    _call_driver("cuDeviceGet", ctypes.byref(handle), int(device.partition(":")[2]))
    _call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle)
    return context


@contextlib.contextmanager
def _our_context(device: str) -> Iterator[None]:
    _call_driver("cuCtxPushCurrent_v2", _primary_context(device))
    try:
        yield
    finally:
        _call_driver("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


def _places(library: Library, cuda_major: int) -> Iterator[tuple[str, int]]:
    """Paths and modes for dlopen. A copy that is loaded already comes first, since two would not work together."""
    file = f"lib{library.name}.so.{library.versions[cuda_major - 12]}"
    yield file, os.RTLD_NOLOAD
    for root in sys.path:
        for wheel in (f"cu{cuda_major}", library.name):
            if isinstance(root, str) and os.path.exists(path := os.path.join(root, "nvidia", wheel, "lib", file)):
                yield os.path.abspath(path), os.RTLD_LOCAL
    yield file, os.RTLD_LOCAL
    for home in (*map(os.environ.get, ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH")), "/usr/local/cuda", "/opt/cuda"):
        for folder in ("lib64", "lib"):
            if home and os.path.exists(path := os.path.join(home, folder, file)):
                yield path, os.RTLD_LOCAL


@functools.cache
def _newest_cuda(device: str) -> int:
    """CUDA 13's libraries need its driver, and have no code for a GPU before sm_75."""
    return 13 if _core.driver_version(device) >= 13000 and _core.device_properties(device)[1] >= 75 else 12


@functools.cache
def _load(library: Library, newest: int) -> Any:
    failure = None
    for major in range(newest, 11, -1):
        for path, mode in _places(library, major):
            try:
                return ctypes.CDLL(path, mode)
            except OSError as error:
                failure = error if os.path.isabs(path) else failure
    cause = f"could not be loaded ({failure})" if failure else "was not found"
    raise CudaError(f"{library.title} {cause}; install it with `pip install 'cudapy[linalg-cu{newest}]'`")


def _as_argument(value: Any) -> Any:
    if isinstance(value, CudaArray):
        _core.acquire(value, None)  # Which also keeps its memory until the stream has done the work.
        return ctypes.c_void_p(value._address)
    if isinstance(value, int) and value >= 2**31:
        raise ValueError(f"the size {value} is too large for cuBLAS and cuSOLVER, which count in 32 bits")
    return value


def stream_of(device: str) -> ctypes.c_void_p:
    """The current one. Raises while a graph is being recorded."""
    return ctypes.c_void_p(_core.stream_handle(_core.current_stream(device)))


def call(library: Library, device: str, name: str, *arguments: Any) -> None:
    """Passes arrays as their addresses, and Python's ints as C's. It leaves no context changed."""
    function, values = getattr(_load(library, _newest_cuda(device)), name), list(map(_as_argument, arguments))
    with _our_context(device):
        status = function(*values)
    if status == library.out_of_memory:
        raise OutOfMemoryError(f"{library.title} ran out of memory on {device}; free some arrays")
    if status != 0:
        raise CudaError(f"{library.title}'s {name} failed with status {status}")


def drain(device: str) -> None:
    """Waits for all of the device's work, and leaves any fault for the next wait to raise."""
    with _our_context(device):
        _call_driver("cuCtxSynchronize")


class Session:
    """Calls of the functions of cuBLAS or cuSOLVER, on the current stream of a device."""

    def __init__(self, library: Library, device: str) -> None:
        self._library, self._device = library, device
        self._handle = ctypes.c_void_p()

    def __enter__(self) -> Session:
        stream = stream_of(self._device)
        try:
            self._handle = _idle_handles[self._library.name, self._device].pop()
        except IndexError:
            call(self._library, self._device, self._library.create, ctypes.byref(self._handle))
        self.call(self._library.set_stream, stream)
        return self

    def __exit__(self, *_: object) -> None:
        _idle_handles[self._library.name, self._device].append(self._handle)

    def call(self, name: str, *arguments: Any) -> None:
        """Passes the handle, then the arguments."""
        call(self._library, self._device, name, self._handle, *arguments)

    def workspace(self, name: str, like: CudaArray, *arguments: Any, after: tuple[Any, ...] = ()) -> CudaArray:
        """Of the size that cuSOLVER wants for a function. The address for that size goes between the arguments."""
        length = ctypes.c_int()
        self.call(f"{name}_bufferSize", *arguments, ctypes.byref(length), *after)
        return _core.empty(max(length.value, 1), like._element, like.device, None)
