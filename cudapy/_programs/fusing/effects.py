"""Finds whether a kernel writes to some arrays, by offering it read-only ones in a launch of no threads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from ..._core import CudaArray, Kernel
from ..._errors import CompileError
from ..._types.dtypes import as_plain_data
from ..primitives.captures import Captures, rebuilt

_VERDICTS: dict[tuple[Any, ...], bool] = {}


def writes(kernel: Kernel, arguments: tuple[Any, ...], captures: Captures, arrays: Sequence[Any]) -> bool:
    """`captures` is of the arguments, and the arrays are among them or what they capture."""
    if not arrays:
        return False
    chosen = set(map(id, arrays))
    reached = [(_kind_of(each), id(each) in chosen) for each in (*arguments, *captures.arrays, *captures.containers)]
    switches = [each for each in captures.constants if each is None or isinstance(each, bool | str)]
    key = (kernel, *captures.codes, *reached, *switches)
    if key not in _VERDICTS:
        if len(_VERDICTS) >= 4096:
            _VERDICTS.clear()
        offered = rebuilt(arguments, captures, lambda array: _read_only(array) if id(array) in chosen else array)
        _VERDICTS[key] = _is_refused(kernel, offered)
    return _VERDICTS[key]


def _kind_of(value: Any) -> Any:
    return (value._element, value.ndim) if type(value) is CudaArray else type(value)


def _is_refused(kernel: Kernel, arguments: tuple[Any, ...]) -> bool:
    try:
        kernel(0)(*arguments)
    except (TypeError, CompileError):
        return True
    return False


def _read_only(array: Any) -> Any:
    """Something that a kernel can read in the same ways."""
    if isinstance(array, list):
        array = CudaArray(array)
    if type(array) is CudaArray:
        ones = (1,) * array.ndim
        return _core.wrap(array._address, array._element, ones, ones, True, array.device, array)
    if isinstance(array, np.void) or hasattr(array, "_struct_dtype"):
        return _read_only(np.array(as_plain_data(array), array.dtype))[()]
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array
