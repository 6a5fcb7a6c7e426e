"""Turns the records that kernels leave into text and exceptions."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from types import FrameType, TracebackType

import numpy as np

from .._errors import Fault, make_fault
from .._runtime.differentiation import note_fault
from .kernel_members import is_own_file

# Types that print with only the digits that they have.
_NARROW: dict[str, Callable[..., object]] = {
    "float16": np.float16,
    "bfloat16": np.float32,
    "float32": np.float32,
    "complex64": np.complex64,
}


def format_value(value: complex | list[complex], type_name: str, as_text: bool, spec: str) -> str:
    """As f"{value:spec}", or with `as_text` as f"{value!s:spec}". A list is an array, and `spec` its brackets."""
    if isinstance(value, list):
        rank = spec.index("0")
        # How many elements come before the first end of each axis.
        sizes = [spec.partition("]" * depth)[0].count("0") for depth in range(rank, 0, -1)]
        shape = [size // inner for size, inner in zip(sizes, [*sizes[1:], 1], strict=True)]
        return str(np.array(value, _NARROW.get(type_name, type_name)).reshape(shape))  # type: ignore[arg-type]
    try:
        if spec and not as_text:
            return format(value, spec)
        return format(str(_NARROW[type_name](value) if type_name in _NARROW else value), spec)
    except (ValueError, OverflowError) as error:
        # Raising would lose the other prints, or the fault that this message belongs to.
        return f"<{value}: {error}>"


def write_prints(text: str, dropped: int) -> None:
    if dropped:
        text += f"[cudapy: {dropped} more prints were dropped; print less, or call cudapy.synchronize() more often]\n"
    if sys.stdout is not None:
        sys.stdout.write(text)


def make_exception(
    builtin: str,
    own_class: Callable[[], type[BaseException] | None] | None,
    message: str,
    thread: tuple[int, int, int],
    frames: list[FrameType],
) -> Fault:
    """`frames` has the innermost first. `own_class` is a weak reference."""
    note_fault()
    base = (own_class and own_class()) or (
        np.linalg.LinAlgError if builtin == "LinAlgError" else getattr(builtins, builtin)
    )
    code = own_frame(frames).f_code
    fault = make_fault(base, message, code.co_filename, code.co_firstlineno, thread)
    fault.add_note(f"raised in a kernel, by thread {thread}")
    return fault.with_traceback(traceback_of(frames))


def own_frame(frames: list[FrameType]) -> FrameType:
    """The innermost of the user's; failing that, one outside the builtins that are written in the kernel language."""
    return min(
        frames, key=lambda frame: (frame.f_code.co_filename == "<cudapy>", is_own_file(frame.f_code.co_filename))
    )


def traceback_of(frames: list[FrameType]) -> TracebackType | None:
    traceback = None
    for frame in frames:
        traceback = TracebackType(traceback, frame, 0, frame.f_code.co_firstlineno)
    return traceback


def join_faults(faults: list[Fault], maybe_more: bool) -> Fault:
    """The first, with a note for each of the others."""
    first, *later = faults
    for fault in later:
        first.add_note(
            f"a later launch also failed, in thread {fault.thread} at {fault.filename}:{fault.lineno}: "
            f"{type(fault).__name__}: {fault}"
        )
    if maybe_more:
        first.add_note("still later launches may have failed too")
    return first
