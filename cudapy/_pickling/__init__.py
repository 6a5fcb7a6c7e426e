"""Makes arrays, kernels, templates and device functions picklable.

Stored pickles name `load_array` here, the functions of `_kernel_format` and the type objects of `_types`. None of those
may move, and every version stays readable.
"""

from __future__ import annotations

from typing import Any

from .. import _core, _types
from .._arrays import transfers
from .._arrays.methods import method
from .._core import CudaArray
from .._errors import CudaPyError
from .._kernels.definition import Wrapper
from .._types.dtypes import DType

_VERSION = 2


class _WithStructs:
    """Loads as the dtype, with the classes of the structs in it."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_by_value(self._dtype)


@method("__reduce__")
def reduce(self: CudaArray) -> tuple[Any, ...]:
    element = self._element
    state = {
        "number": element.name if isinstance(element, _types.ScalarType) else None,
        "record": None if isinstance(element, _types.ScalarType) else _WithStructs(element),
        "bits": transfers.read(_core.ragged_elements(self) if self._ragged else self),
        "row_offsets": _core.ragged_offsets(self) if self._ragged else None,
    }
    return load_array, (_VERSION, state)


def load_array(version: int, state: dict[str, Any]) -> CudaArray:
    """Onto the current device."""
    if not 1 <= version <= _VERSION:
        raise CudaPyError(f"the array was pickled in format {version}, and this cudapy reads {_VERSION}; upgrade it")
    record = state["record"] if version > 1 else state["bits"].dtype  # Version 1 kept no class.
    element = _types.as_element(state["number"] or record)
    if version > 1 and state["bits"].flags.fnc:
        return transfers.upload(state["bits"].T, element, None).transpose()
    elements = transfers.upload(state["bits"], element, None)
    if state["row_offsets"] is None:
        return elements
    array = _core.empty_ragged(state["row_offsets"], element, None)
    _core.copy(_core.ragged_elements(array), elements, None)
    return array


def reduce_by_value(self: _core.Kernel | Wrapper | DType) -> tuple[Any, ...]:
    from . import pickler  # Slow to import.

    return pickler.reduce(self)


Wrapper.__reduce__ = reduce_by_value  # type: ignore[assignment, method-assign]
