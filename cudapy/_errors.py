"""The exceptions and warnings that cudapy raises."""

from __future__ import annotations

import functools
from typing import Any, cast


class CudaPyError(Exception):
    """The base of cudapy's errors."""


class CompileError(CudaPyError):
    """A function cannot be compiled. `filename`, `lineno` and `offset` (both from 1) say where."""

    def __init__(
        self, message: str, filename: str | None = None, lineno: int | None = None, offset: int | None = None
    ) -> None:
        super().__init__(message)
        self.filename = filename or None
        self.lineno = lineno or None
        self.offset = offset or None


def error_at(filename: str, line: int, column: int, cause: str, fix: str) -> CompileError:
    return CompileError(f"{filename}:{line}:{column}: error: {cause}\n  = help: {fix}", filename, line, column)


class CudaError(CudaPyError):
    """The driver, NVRTC, the C++ compiler or the installation failed."""


class OutOfMemoryError(CudaError, MemoryError):
    """A device has run out of memory."""


class CompileWarning(UserWarning):
    """A kernel compiles, but probably does not mean what its author did."""


class RaceError(CudaPyError):
    """Two threads touched one element with no barrier between them, and at least one of them changed it.

    `filename`, `lineno` and `thread` tell of one access; the same names after `other_` tell of the other.
    """

    filename: str
    lineno: int
    thread: tuple[int, int, int]
    other_filename: str
    other_lineno: int
    other_thread: tuple[int, int, int]


class Fault(CudaPyError):
    """What a thread of a kernel raised. Each subclass also derives from the exception that Python would raise."""

    filename: str
    lineno: int
    thread: tuple[int, int, int]
    _base: type[BaseException]

    def __str__(self) -> str:
        # KeyError would quote the message, and OSError or a user's class would look for fields that it lacks.
        return BaseException.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return make_fault, (self._base, str(self), self.filename, self.lineno, self.thread), self.__dict__


@functools.cache
def _fault_class(base: type) -> type[Fault]:
    bases = (Fault,) if issubclass(Fault, base) else (Fault, base)
    return type(base.__name__, bases, {"__module__": "cudapy", "_base": base})


def make_fault(
    base: type[BaseException], message: str, filename: str, lineno: int, thread: tuple[int, int, int]
) -> Fault:
    """An exception that is both a `CudaPyError` and a `base`. A user's class is made without running its code."""
    kind = _fault_class(cast(type, base))
    try:
        fault = Exception.__new__(kind)
    except TypeError:  # Some builtin exceptions have a layout of their own.
        builtin: Any = next(ancestor for ancestor in base.__mro__ if ancestor.__module__ == "builtins")
        fault = builtin.__new__(kind)
    fault.args = (message,)
    fault.filename, fault.lineno, fault.thread = filename, lineno, thread
    return fault
