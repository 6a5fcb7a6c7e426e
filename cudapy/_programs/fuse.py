"""The `fuse` decorator. What does the work is imported at first use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .._core import Kernel
from .._kernels.definition import require_definition


@functools.cache
def _calls() -> Any:
    from .fusing import calls

    return calls


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorator that runs a function over arrays in as few kernels as it can, with no temporaries between its steps.

    The function may use operators, NumPy's ufuncs, reductions, comprehensions, `map` and helpers. It takes host or
    device arrays, and gives a `CudaArray`, or a tuple of them, where plain Python would give arrays, lists or numbers.
    """
    if isinstance(function, Kernel):
        raise TypeError("fuse takes a function that returns its results, not a kernel")
    require_definition(function, "fuse")

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        return _calls().call(function, args, kwargs)

    vars(fused)["_is_fused"] = fused  # Not True, which `functools.wraps` would copy to another wrapper.
    return fused
