"""Random numbers in kernels, from xoroshiro128+ by Blackman and Vigna. A seed gives the numbers that it gives in Numba.

Make one state for each thread on the host, and pass the states and the thread's index to a function in the kernel.
"""

import math
import operator
from typing import Any

import numpy as np

from .._core import CudaArray
from ._memory import to_device as _to_device
from ._xoroshiro_states import JUMP_POLYNOMIAL as _JUMP_POLYNOMIAL
from ._xoroshiro_states import make_states as _make_states

__all__ = [
    "create_xoroshiro128p_states",
    "init_xoroshiro128p_states",
    "xoroshiro128p_dtype",
    "xoroshiro128p_jump",
    "xoroshiro128p_next",
    "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64",
    "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> CudaArray:
    """A device array of `n` states, 2**64 draws apart. The first is `subsequence_start` such jumps from the seed."""
    return _to_device(_host_states(n, seed, subsequence_start), stream=stream)


def init_xoroshiro128p_states(states: CudaArray, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    """Fills an existing device array of states as `create_xoroshiro128p_states` would."""
    states.copy_to_device(_host_states(len(states), seed, subsequence_start), stream=stream)


def _host_states(count: int, seed: int, first: int) -> Any:
    count, seed, first = map(operator.index, (count, seed, first))
    if count < 0 or first < 0:
        raise ValueError("the number of states and `subsequence_start` cannot be negative")
    return _make_states(count, seed, first).view(xoroshiro128p_dtype).reshape(count)


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """In a kernel: the next uint64 of `states[index]`."""
    s0 = states[index]["s0"]
    s1 = states[index]["s1"]
    mixed = s0 ^ s1
    states[index]["s0"] = (s0 << 55 | s0 >> 9) ^ mixed ^ mixed << 14
    states[index]["s1"] = mixed << 36 | mixed >> 28
    return s0 + s1


def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """In a kernel: advances `states[index]` by 2**64 draws."""
    s0 = s1 = np.uint64(0)
    for word in _JUMP_POLYNOMIAL:
        for bit in range(64):
            if word >> bit & 1:
                s0 ^= states[index]["s0"]
                s1 ^= states[index]["s1"]
            xoroshiro128p_next(states, index)
    states[index]["s0"] = s0
    states[index]["s1"] = s1


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """In a kernel: a float64 in [0, 1)."""
    return np.float64(xoroshiro128p_next(states, index) >> 11) * 1.1102230246251565e-16  # 2**-53


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """In a kernel: a float64 in [0, 1), rounded to float32."""
    return np.float32(xoroshiro128p_uniform_float64(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """In a kernel: a float32 with mean 0 and deviation 1, by the Box-Muller transform. Takes two draws."""
    radius = math.sqrt(np.float32(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(np.float32(math.tau) * xoroshiro128p_uniform_float32(states, index))


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """In a kernel: a float64 with mean 0 and deviation 1. As in Numba, its two draws are float32."""
    radius = math.sqrt(np.float64(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(np.float64(math.tau) * xoroshiro128p_uniform_float32(states, index))
