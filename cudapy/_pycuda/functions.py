"""Launching a hand-written kernel, with its arguments checked against its parameters."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _types
from .._arrays import foreign
from .._arrays.host_memory import unmasked
from .._core import CudaArray
from .._runtime.changes import before_change
from .memory import HostArgument, bytes_from, device_array, host_bytes

_FAMILIES = {"b": "integer", "i": "integer", "u": "integer", "f": "float"}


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
    extents = tuple(map(operator.index, value if np.iterable(value) else (value,)))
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
    elif isinstance(value, int) or (isinstance(value, float) and parameter.kind == "f"):
        try:
            return np.array(value, wanted).tobytes()
        except OverflowError:
            raise OverflowError(f"{subject}, {value}, does not fit in its parameter, a {wanted}") from None
    else:
        found = f"a `{type(value).__name__}`"
    raise TypeError(f"{subject} is {found}, but the parameter is a {wanted} of {parameter.size}; pass `np.{wanted}(x)`")


def _check_elements(dtype: Any, parameter: Parameter, subject: str) -> None:
    """Bytes, halves and records are often read as something else, so only wider numbers must agree."""
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        raise TypeError(f"{subject} is in the other byte order, which a kernel would misread; convert it with `astype`")
    is_wide = isinstance(dtype, np.dtype) and dtype.kind in _FAMILIES and dtype.itemsize > 2
    if is_wide and parameter.kind in _FAMILIES and parameter.size > 1 and not parameter.takes(dtype):
        raise TypeError(
            f"{subject} holds {dtype}, but the parameter points to {parameter.dtype}; convert it with "
            f"`astype(np.{parameter.dtype})`, or keep its bits with `view`"
        )


class _Call:
    """The arguments of one launch."""

    def __init__(self, device: str, stream: Any) -> None:
        self.device, self.stream = device, stream
        self.arrays: list[CudaArray] = []
        self.results: list[tuple[CudaArray, HostArgument]] = []

    def pointer_bytes(self, value: Any, parameter: Parameter, subject: str) -> bytes:
        array: CudaArray | None
        if value is None or (isinstance(value, int | np.int64 | np.uint64) and not isinstance(value, bool)):
            address = int(value or 0)
            array = bytes_from(address)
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
        if array is None:
            fix = "wrap it in `In`, `Out` or `InOut`" if isinstance(value, np.ndarray) else "pass device memory"
            raise TypeError(f"{subject} is a `{type(value).__name__}`, but the parameter is a pointer; {fix}")
        _check_elements(array.dtype, parameter, subject)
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

    def __call__(self, *args: Any, block: Any, grid: Any = 1, shared: int = 0, stream: Any = None) -> None:
        """Runs `grid` blocks of `block` threads, with `shared` bytes of dynamic shared memory.

        It returns at once, unless an argument is an `Out` or `InOut`.
        """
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
        _core.launch_raw(self._native, *shape, shared, stream, values, tuple(call.arrays))
        for value in args:
            foreign.hold_back_producer(value, stream)
        for array, argument in call.results:
            _core.download(array, argument._bytes, stream, False)

    def prepare(self, arg_types: Any) -> Function:
        """Does nothing, since the kernel's own parameters give the types. Returns the function."""
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        """A launch, with the grid and the block first."""
        self(*args, block=block, grid=grid, shared=shared_size)

    def __repr__(self) -> str:
        return f"<cudapy Function {self._name} on {self._device}>"
