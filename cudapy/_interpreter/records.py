"""The elements of structured arrays, as a kernel has them."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import sys
import threading
from types import CodeType
from typing import Any

import numpy as np

from .._arrays.host_memory import address_of
from .._types.dtypes import struct_class


class _Assignment(threading.local):
    """What the statement that is running has overwritten so far.

    A record refers to its element, yet `p[i], p[j] = p[j], p[i]` must store what both held before it began.
    """

    code: CodeType | None = None
    step = 0
    overwritten: tuple[tuple[int, bytes], ...] = ()

    def prepare(self, target: Any, value: Any) -> Any:
        """Gives what to store. Only `__setitem__` and `__setattr__` call it, for the statement that called them."""
        frame = sys._getframe(2)
        if not self._goes_on(frame.f_code, frame.f_lasti // 2):
            self.overwritten = ()
        self.code, self.step = frame.f_code, frame.f_lasti // 2
        value = self._storable(value)
        if isinstance(target, np.void):
            memory = np.asarray(target)
            self.overwritten = (address_of(memory), memory.tobytes()), *self.overwritten
        return value

    def _goes_on(self, code: CodeType, step: int) -> bool:
        """A new statement would have run its right side since the last store, and that is written after its target."""
        if code is not self.code or step <= self.step:
            return False
        *since, (_, end_line, _, end_column) = itertools.islice(code.co_positions(), self.step, step + 1)
        return all((line or 0, column or 0) < (end_line or 0, end_column or 0) for line, _, column, _ in since)

    def _storable(self, value: Any) -> Any:
        if isinstance(value, np.void):
            memory = np.asarray(value)
            start, contents = address_of(memory), bytearray(memory.tobytes())
            for address, old in self.overwritten:
                for place, byte in enumerate(old, address - start):
                    if 0 <= place < len(contents):
                        contents[place] = byte
            return np.frombuffer(contents, memory.dtype)[0]
        if dataclasses.is_dataclass(value):
            return tuple(self._storable(getattr(value, field.name)) for field in dataclasses.fields(value))
        return value


_ASSIGNMENT = _Assignment()


class _Record(np.void):  # type: ignore[misc]
    """One whose fields are attributes."""

    def __getattribute__(self, name: str) -> Any:
        if name not in super().__getattribute__("dtype").names:
            return super().__getattribute__(name)
        return with_fields(super().__getitem__(name))

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setitem__(name, _ASSIGNMENT.prepare(self, value))

    __setitem__ = __setattr__  # type: ignore[assignment]


class _Records(np.ndarray[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, _ASSIGNMENT.prepare(self[key], value))


@functools.cache
def _record_class(struct: Any) -> Any:
    # By `__class__`, `isinstance` and the comparisons that `dataclasses` writes take a record for one of the struct.
    members: dict[str, Any] = {"__class__": struct, "__ne__": object.__ne__}
    for base in reversed(struct.__mro__[:-1]):
        for name, member in vars(base).items():
            if callable(member) or isinstance(member, property):
                members[name] = member
            elif not name.startswith("__") and name != "dtype":
                members[name] = property(functools.partial(lambda name, _: getattr(struct, name), name))
    members.pop("__init__", None)
    return type(struct.__name__, (_Record,), members)


def with_fields(value: Any) -> Any:
    """Gives records the attributes that they have in a kernel: their fields, and the members of their struct."""
    if not isinstance(value, np.ndarray | np.void) or value.dtype.names is None:
        return value
    struct = struct_class(value.dtype)
    records = np.asarray(value).view(
        np.dtype((_Record if struct is None else _record_class(struct), value.dtype)), _Records
    )
    return records[()] if isinstance(value, np.void) else records
