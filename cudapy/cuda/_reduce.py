"""`cuda.reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays.host_memory import unmasked
from .._core import CudaArray
from .._kernels.names import idx
from . import _jit
from ._memory import device_array

# How many items each thread of a round combines.
_FAN_IN = 32


class Reduce:
    """Reduces one-dimensional arrays with a function of two values, which must be associative and commutative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = _jit.jit(functor, device=True)

        def shrink(source: Any, target: Any) -> None:
            total = source[idx]
            for k in range(idx + len(target), len(source), len(target)):
                total = combine(total, source[k])
            target[idx] = total

        def finish(source: Any, init: Any, result: Any) -> None:
            result[0] = combine(source[0], init)

        self._shrink = _jit.jit(shrink)
        self._finish = _jit.jit(finish)

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        """Combines the first `size` items of `arr` with `init`.

        Returns the result, or writes it to the first element of the device array `res` without waiting.
        """
        if not isinstance(arr, CudaArray):
            arr = np.asarray(unmasked(arr, "the array"))
        if arr.ndim != 1:
            raise TypeError(f"reduce takes a one-dimensional array, and this one has {arr.ndim} dimensions")
        items = arr[:size]
        init = items.dtype.type(init)
        if len(items) == 0:
            if res is None:
                return init
            res[0] = init
            return None

        while len(items) > 1:
            fewer = device_array(-(-len(items) // _FAN_IN), items.dtype, stream=stream)
            self._shrink(len(fewer), stream=stream)(items, fewer)
            items = fewer
        result = np.empty(1, items.dtype) if res is None else res
        self._finish(1, stream=stream)(items, init, result)
        return result[0] if res is None else None


reduce = Reduce
