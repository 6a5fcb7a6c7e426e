"""The items of a list argument, and its rows that are NumPy arrays."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from .._arrays.host_memory import as_array, to_storage
from .._types import Element, dtypes
from .._types.dtypes import HostArray


def pack_row(row: HostArray, element: Element) -> HostArray:
    return np.ascontiguousarray(to_storage(as_array(row, "a row"), element))


def unpack_row(row: HostArray, data: bytes) -> None:
    row[...] = np.frombuffer(data, dtypes.native(row.dtype))


def brief_repr(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a {value.bit_length()}-bit integer"
    return reprlib.repr(value)
