"""In kernels: Numba's loads and stores with a hint for the caches, which change no result and are not passed on."""

from typing import Any

from .._kernels import intrinsics as cuda

__all__ = ["ldca", "ldcg", "ldcs", "ldcv", "ldlu", "stcg", "stcs", "stwb", "stwt"]


def ldca(array: Any, i: Any) -> Any:
    """In a kernel: `array[i]`."""
    return array[i]


def ldcv(array: Any, i: Any) -> Any:
    """In a kernel: `array[i]`, read anew each time, since programs wait on it for another thread's store."""
    cuda.threadfence()
    return array[i]


def stwb(array: Any, i: Any, value: Any) -> None:
    """In a kernel: `array[i] = value`."""
    array[i] = value


ldcg = ldcs = ldlu = ldca
stcg = stcs = stwt = stwb
