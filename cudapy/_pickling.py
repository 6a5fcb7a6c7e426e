"""Makes arrays, templates and device functions picklable.

Pickles name `load_array` in this module, so neither may move, and every version stays readable.
"""

from __future__ import annotations

from typing import Any

from . import _core, _types
from ._arrays import transfers
from ._arrays.methods import method
from ._core import CudaArray
from ._definition import Wrapper
from ._errors import CudaPyError

_VERSION = 1


@method("__reduce__")
def reduce(self: CudaArray) -> tuple[Any, ...]:
    element = self._element
    state = {
        "number": element.name if isinstance(element, _types.ScalarType) else None,
        "bits": transfers.read(_core.ragged_elements(self) if self._ragged else self),
        "row_offsets": _core.ragged_offsets(self) if self._ragged else None,
    }
    return load_array, (_VERSION, state)


def load_array(version: int, state: dict[str, Any]) -> CudaArray:
    """Onto the current device."""
    if version != _VERSION:
        raise CudaPyError(f"the array was pickled in format {version}, and this cudapy reads {_VERSION}; upgrade it")
    element = _types.as_element(state["number"] or state["bits"].dtype)
    elements = transfers.upload(state["bits"], element, None)
    if state["row_offsets"] is None:
        return elements
    array = _core.empty_ragged(state["row_offsets"], element, None)
    _core.copy(_core.ragged_elements(array), elements, None)
    return array


def _reduce_wrapper(self: Wrapper) -> tuple[Any, ...]:
    from . import _kernel_pickler  # Slow to import.

    return _kernel_pickler.reduce(self)


Wrapper.__reduce__ = _reduce_wrapper  # type: ignore[assignment, method-assign]
