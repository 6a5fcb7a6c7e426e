"""Launching a hand-written kernel, with its arguments checked against its parameters."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _types
from .._arrays import foreign, pinned
from .._arrays.host_memory import unmasked
from .._core import CudaArray
from .._runtime.changes import before_change
from . import missing
from .flags import function_attribute
from .memory import DeviceAllocation, HostArgument, PointerHolderBase, bytes_from, device_array, host_bytes
from .streams import Event

_FAMILIES = {"b": "integer", "i": "integer", "u": "integer", "f": "float", "c": "complex"}
_NUMBERS = {"f": int | float, "c": int | float | complex}


class Parameter(NamedTuple):
    """As in both_devices.h."""

    is_pointer: bool
    kind: str
    size: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.size}")

    def takes(self, dtype: Any) -> bool:
        return bool(_FAMILIES.get(dtype.kind) == _FAMILIES[self.kind] and dtype.itemsize == self.size)


def _extents(value: Any, name: str) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, value if np.iterable(value) else (value,)))
    except TypeError:
        raise TypeError(f"`{name}` must be integers, not {value!r}; divide with `//`") from None
    if not 1 <= len(extents) <= 3 or min(extents) < 0:
        raise ValueError(f"`{name}` must be one to three numbers that are not negative, not {value!r}")
    return (*extents, 1, 1)[:3]


def _value_bytes(value: Any, parameter: Parameter, subject: str) -> bytes:
    if parameter.kind == "V":
        data = host_bytes(value, subject).tobytes()
        if len(data) != parameter.size:
            raise TypeError(f"{subject} has {len(data)} bytes, but the parameter has {parameter.size}")
        return data
    wanted = parameter.dtype
    unmasked(value, subject)
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        if parameter.takes(value.dtype) and value.dtype.isnative:
            return value.tobytes()
        found = f"a {value.dtype} of {value.nbytes} bytes"
    elif isinstance(value, _NUMBERS.get(parameter.kind, int)):
        try:
            return np.array(value, wanted).tobytes()
        except OverflowError:
            raise OverflowError(f"{subject}, {value}, does not fit in its parameter, a {wanted}") from None
    else:
        found = f"a `{type(value).__name__}`"
    raise TypeError(f"{subject} is {found}, but the parameter is a {wanted} of {parameter.size}; pass `np.{wanted}(x)`")


def _check_elements(dtype: Any, parameter: Parameter, subject: str) -> None:
    """Bytes, halves, complex numbers and records are often read as something else, so only the others must agree."""
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        raise TypeError(f"{subject} is in the other byte order, which a kernel would misread; convert it with `astype`")
    if not isinstance(dtype, np.dtype) or dtype.kind not in _FAMILIES or parameter.kind not in _FAMILIES:
        return
    if dtype.kind == "c" and parameter.kind != "c":
        return
    # PyCUDA's comparisons give numbers, and ours give bools.
    if (dtype.itemsize > 2 or dtype.kind == "b") and parameter.size > 1 and not parameter.takes(dtype):
        raise TypeError(
            f"{subject} holds {dtype}, but the parameter points to {parameter.dtype}; convert it with "
            f"`astype(np.{parameter.dtype})`, or keep its bits with `view`"
        )


def _as_python_number(value: Any, parameter: Parameter) -> Any:
    is_number = isinstance(value, np.generic | np.ndarray) and value.size == 1 and value.dtype.kind in _FAMILIES
    is_converted = is_number and not parameter.is_pointer and parameter.kind != "V" and not parameter.takes(value.dtype)
    return unmasked(value, "an argument").item() if is_converted else value


class _Call:
    """The arguments of one launch."""

    def __init__(self, device: str, stream: Any) -> None:
        self.device, self.stream = device, stream
        self.arrays: list[CudaArray] = []
        self.results: list[tuple[CudaArray, HostArgument]] = []

    def pointer_bytes(self, value: Any, parameter: Parameter, subject: str) -> bytes:
        array: CudaArray | None
        if value is None or (
            isinstance(value, int | np.int64 | np.uint64 | PointerHolderBase) and not isinstance(value, bool)
        ):
            address = 0 if value is None else int(value)
            array = bytes_from(address) if address else None
            if array is None and (address < 0 or 0 < address < 1 << 20):
                raise TypeError(f"{subject} is the number {address}, but the parameter is a pointer")
        else:
            array = self._array(value, parameter, subject)
            address = array._address
        if array is not None:
            if array.device != self.device:
                raise TypeError(f"{subject} is on {array.device}, but the module was built for {self.device}")
            self.arrays.append(array)
        return np.uint64(address).tobytes()

    def _array(self, value: Any, parameter: Parameter, subject: str) -> CudaArray:
        if isinstance(value, HostArgument):
            _check_elements(getattr(value.array, "dtype", None), parameter, subject)
            return self._stage(value, subject)
        array = device_array(value, subject, self.stream)
        if isinstance(value, np.ndarray) and value.flags.forc and pinned.is_pinned(value, self.device):
            array = foreign.wrap_host(value, None, self.device)
        if array is None:
            fix = "wrap it in `In`, `Out` or `InOut`" if isinstance(value, np.ndarray) else "pass device memory"
            raise TypeError(f"{subject} is a `{type(value).__name__}`, but the parameter is a pointer; {fix}")
        _check_elements(value._dtype if isinstance(value, DeviceAllocation) else array.dtype, parameter, subject)
        return array

    def _stage(self, argument: HostArgument, subject: str) -> CudaArray:
        if _core.is_recording():
            raise ValueError(f"{subject} is a host array, whose copy cannot be recorded in a graph; use device memory")
        array = _core.empty(argument._bytes.shape, _types.uint8, self.device, self.stream)
        if argument._is_sent:
            _core.upload(array, argument._bytes, self.stream, False)
        else:
            _core.fill_bytes(array, 0, self.stream)
        if argument._is_fetched:
            self.results.append((array, argument))
        return array


class Function:
    """A kernel of a `SourceModule`. `num_regs`, `local_size_bytes` and `shared_size_bytes` are 0 on the CPU device."""

    def __init__(self, name: str, device: str, found: tuple[Any, ...], parameters: list[Parameter]) -> None:
        self._name, self._device, self._parameters = name, device, parameters
        self._native, self.num_regs, self.max_threads_per_block, self.local_size_bytes, self.shared_size_bytes = found

    def __call__(
        self,
        *args: Any,
        block: Any,
        grid: Any = 1,
        shared: int = 0,
        stream: Any = None,
        time_kernel: bool = False,
        texrefs: Any = (),
    ) -> float | None:
        """Runs `grid` blocks of `block` threads, with `shared` bytes of dynamic shared memory.

        It returns at once, unless an argument is an `Out` or `InOut`. With `time_kernel`, it gives the seconds taken.
        """
        if texrefs:
            raise TypeError(f"`texrefs` cannot be given: {missing.TEXTURES}")
        if len(args) != len(self._parameters):
            raise TypeError(f"`{self._name}` takes {len(self._parameters)} arguments, but was given {len(args)}")
        if operator.index(shared) < 0:
            raise ValueError(f"`shared` is a number of bytes, and cannot be {shared}")
        shape = _extents(grid, "grid"), _extents(block, "block")
        call = _Call(self._device, stream)
        values = tuple(
            (call.pointer_bytes if parameter.is_pointer else _value_bytes)(
                value, parameter, f"argument {number} of `{self._name}`"
            )
            for number, (value, parameter) in enumerate(zip(args, self._parameters, strict=True), 1)
        )
        before_change()
        started = self._time_when_idle() if time_kernel else None
        _core.launch_raw(self._native, *shape, shared, stream, values, tuple(call.arrays))
        seconds = None if started is None else self._time_when_idle() - started
        for value in args:
            foreign.hold_back_producer(value, stream)
        for array, argument in call.results:
            _core.download(array, argument._bytes, stream, False)
        return seconds

    def _time_when_idle(self) -> float:
        _core.synchronize(self._device)
        return time.perf_counter()

    def prepare(self, arg_types: Any, texrefs: Any = ()) -> Function:
        """Does nothing, since the kernel's own parameters give the types. Returns the function."""
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        """A launch, with the grid and the block first. It converts NumPy's scalars too."""
        self.prepared_async_call(grid, block, None, *args, shared_size=shared_size)

    def prepared_async_call(self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0) -> None:
        """As `prepared_call`, on a stream."""
        if len(args) == len(self._parameters):
            args = tuple(map(_as_python_number, args, self._parameters))
        self(*args, block=block, grid=grid, shared=shared_size, stream=stream)

    def prepared_timed_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> Callable[[], float]:
        """As `prepared_call`. Gives a function that waits, and tells the seconds that the kernel took."""
        start = Event().record()
        self.prepared_call(grid, block, *args, shared_size=shared_size)
        end = Event().record()
        return lambda: start.time_till(end) / 1000

    def get_attribute(self, attribute: int) -> int:
        """The value of a `function_attribute`. It is also an attribute of the function, in lower case."""
        return int(getattr(self, function_attribute(attribute).name.lower()))

    def set_attribute(self, attribute: int, value: int) -> None:
        """Does nothing: a launch gets the shared memory that it asks for, and the rest is left to the driver."""

    def set_cache_config(self, config: int) -> None:
        """A hint, which is left to the driver."""

    set_shared_config = set_cache_config

    def __getattr__(self, name: str) -> Any:
        missing.refuse("Function", name)

    def __repr__(self) -> str:
        return f"<cudapy Function {self._name} on {self._device}>"
