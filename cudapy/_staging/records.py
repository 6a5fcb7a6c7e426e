"""Gives the records in a list the changes that a kernel made to their fields."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .._arrays.host_memory import address_of
from .._types.dtypes import DType, as_instance


def change_in_place(changes: list[tuple[Any, bytes, bytes, DType]], rows: list[tuple[Any, str]]) -> None:
    """`rows` has every row of records in the launch, with the name of its list."""
    stores = [
        store
        for record, old, new, dtype in changes
        for store in _stores(record, np.frombuffer(old, dtype)[0], np.frombuffer(new, dtype)[0])
    ]
    _require_held_once({_identity(holder) for holder, _, _ in stores}, rows)
    for holder, key, value in stores:
        if _is_struct(holder):
            setattr(holder, key, value)
        else:
            holder[key] = value


def _is_struct(value: Any) -> bool:
    return hasattr(type(value), "_struct_dtype")


def _is_changeable(value: Any) -> bool:
    return _is_struct(value) or isinstance(value, np.ndarray | np.void | list)


def _stores(holder: Any, old: Any, new: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Only what differs, since the rest may have been rounded on its way to the device."""
    keys: Any = new.dtype.names if isinstance(new, np.void) else range(len(new))
    for key in keys:
        before, after = (_part(each, key) for each in (old, new))
        if before.tobytes() == after.tobytes():
            continue
        inner = getattr(holder, key) if _is_struct(holder) else holder[key]
        if _is_changeable(inner) and np.shape(inner) == after.shape and (after.ndim or after.dtype.names):
            yield from _stores(inner, before[()], after[()])
        else:
            yield holder, key, as_instance(after.copy()[()])


def _part(whole: Any, key: Any) -> Any:
    return np.asarray(whole)[key] if isinstance(key, str) else whole[key, ...]


def _identity(value: Any) -> Hashable:
    is_view = isinstance(value, np.ndarray | np.void) and value.base is not None
    return (address_of(np.asarray(value)), value.dtype, value.shape) if is_view else id(value)


def _parts(value: Any) -> Iterator[Any]:
    """The value, and all that a kernel could change inside it."""
    yield value
    if _is_struct(value):
        inner = [getattr(value, name) for name in value._struct_dtype.names]
    elif isinstance(value, np.void):
        inner = [value[name] for name in value.dtype.names or ()]
    else:
        inner = list(value) if isinstance(value, list) or value.ndim > 1 else []
    for each in filter(_is_changeable, inner):
        yield from _parts(each)


def _require_held_once(changed: set[Hashable], rows: list[tuple[Any, str]]) -> None:
    """Each place had a copy of its own on the device."""
    seen = set()
    for row, subject in {id(row): (row, subject) for row, subject in rows}.values():
        for identity in (_identity(part) for record in row for part in _parts(record)):
            if identity in changed and identity in seen:
                raise TypeError(
                    f"the kernel changes a record of {subject}, or a part of one, that is also in another place; "
                    "make each one anew, as in `[Point(0, 0) for _ in range(n)]`"
                )
            seen.add(identity)
