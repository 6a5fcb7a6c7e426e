"""Makes arrays, templates and device functions picklable, and keeps the names that stored pickles hold.

Pickles name `load_array` in this module, so neither may move, and every version stays readable. They also name a public
function or method by the module that defines it, so a module that one leaves must be listed here.
"""

from __future__ import annotations

import sys
from typing import Any

from . import _arrays, _core, _operators, _types
from ._arrays import conversion, creation, exports, numba_members, pinned, transfers, views
from ._arrays.methods import method
from ._core import CudaArray
from ._definition import Wrapper
from ._dtypes import DType
from ._errors import CudaPyError

_VERSION = 2

# What has left a module that still exists.
vars(_arrays).update(CudaArray=CudaArray, asarray=conversion.asarray, elemType=conversion.elemType)
vars(creation).update(arange=_operators.arange, linspace=_operators.linspace, where=_operators.where)

# The modules that are gone, each with the one that now has its names.
_SUCCESSORS = {
    "cudapy._arrays.operators": _operators,
    "cudapy._creation": creation,
    "cudapy._device_array": numba_members,
    "cudapy._exports": exports,
    "cudapy._pinned": pinned,
    "cudapy._views": views,
}
sys.modules.update(_SUCCESSORS)


class _WithStructs:
    """Loads as the dtype, with the classes of the structs in it."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return _reduce_by_value(self._dtype)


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
    elements = transfers.upload(state["bits"], element, None)
    if state["row_offsets"] is None:
        return elements
    array = _core.empty_ragged(state["row_offsets"], element, None)
    _core.copy(_core.ragged_elements(array), elements, None)
    return array


def _reduce_by_value(self: Wrapper | DType) -> tuple[Any, ...]:
    from . import _kernel_pickler  # Slow to import.

    return _kernel_pickler.reduce(self)


Wrapper.__reduce__ = _reduce_by_value  # type: ignore[assignment, method-assign]
