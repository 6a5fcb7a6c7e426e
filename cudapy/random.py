"""Random numbers that are the same in a kernel, on either device, and on the host.

`generator` and all that it calls are written in the kernel language, and run as plain Python too. The bits come from
Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), whose key is the seed and whose counter is the stream and the
number of blocks drawn so far. Each call starts on a new block of 128 bits.
"""

import math
from typing import Any

import numpy as np

from cudapy import struct

__all__ = ["default_rng", "generator"]  # noqa: F822

_WORD = 0xFFFFFFFF


def _philox(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> Any:
    """Four random words of 32 bits, from a counter of four words and a key of two."""
    for _ in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
        first, second = 0xD2511F53 * (c0 & _WORD), 0xCD9E8D57 * (c2 & _WORD)
        c0, c2 = (second >> 32 ^ c1 ^ k0) & _WORD, (first >> 32 ^ c3 ^ k1) & _WORD
        c1, c3 = second & _WORD, first & _WORD
        k0, k1 = k0 + 0x9E3779B9 & _WORD, k1 + 0xBB67AE85 & _WORD
    return c0, c1, c2, c3


def _unit64(high: Any, low: Any) -> Any:
    """A float in [0, 1), of 53 bits."""
    return float((high & _WORD) << 21 | (low & _WORD) >> 11) * 2.0**-53


def _unit32(word: Any) -> Any:
    """A float32 in [0, 1), of 24 bits."""
    return np.float32(np.uint32((word & _WORD) >> 8)) * np.float32(2.0**-24)


def _normal_pair(words: Any) -> Any:
    """By the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - _unit64(words[0], words[1])))
    angle = math.tau * _unit64(words[2], words[3])
    return radius * math.cos(angle), radius * math.sin(angle)


def _units64(words: Any) -> Any:
    return _unit64(words[0], words[1]), _unit64(words[2], words[3])


def _units32(words: Any) -> Any:
    return _unit32(words[0]), _unit32(words[1]), _unit32(words[2]), _unit32(words[3])


@struct
class Philox:
    """What `generator` gives."""

    key0: np.uint32
    key1: np.uint32
    stream0: np.uint32
    stream1: np.uint32
    stream2: np.uint32
    drawn: int

    def _block(self) -> Any:
        """The next four words."""
        if self.drawn > _WORD:
            raise OverflowError("a generator can be drawn from 2**32 times; go on with another stream")
        self.drawn += 1
        return _philox(self.drawn - 1, self.stream0, self.stream1, self.stream2, self.key0, self.key1)

    def _array(self, size: Any, dtype: Any, convert: Any, per_block: Any) -> Any:
        out = np.empty(size, dtype)
        flat = out.reshape(-1)
        for start in range(0, len(flat), per_block):
            for k, value in enumerate(convert(self._block())):
                if start + k < len(flat):
                    flat[start + k] = value
        return out

    def _up_to(self, last: Any) -> Any:
        """An int from 0 to `last`."""
        if last < 2**31:
            words = self._block()
            return words[0] * (last + 1) + (words[1] * (last + 1) >> 32) >> 32
        while True:
            words = self._block()
            value = (words[0] << 31 | words[1] >> 1) >> 63 - last.bit_length()
            if value <= last:
                return value

    def random(self, size: Any = None, dtype: Any = np.float64) -> Any:
        """Floats from 0 up to, but not including, 1. `dtype` is float64 or float32."""
        if np.dtype(dtype) == np.float32:
            return _unit32(self._block()[0]) if size is None else self._array(size, dtype, _units32, 4)
        if np.dtype(dtype) != np.float64:
            raise TypeError("the `dtype` of random numbers must be float32 or float64")
        return _units64(self._block())[0] if size is None else self._array(size, dtype, _units64, 2)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """Floats from `low` up to `high`."""
        return low + (high - low) * self.random(_size_for(size, high - low))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Normally distributed floats, with the mean `loc` and the standard deviation `scale`."""
        if np.any(scale < 0):
            raise ValueError("the `scale` of a normal distribution cannot be negative")
        shape = _size_for(size, loc + scale)
        if shape is None:
            return loc + scale * _normal_pair(self._block())[0]
        return loc + scale * self._array(shape, np.float64, _normal_pair, 2)

    def integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        """Ints from `low` up to, but not including, `high`; or with one bound, from 0 up to that."""
        first, last = (0, _exact(low) - 1) if high is None else (_exact(low), _exact(high) - 1)
        if last < first:
            raise ValueError("`integers` needs `low` to be less than `high`")
        if last - first >= 2**63:
            raise OverflowError("`low` and `high` can be at most 2**63 apart")
        if size is None:
            return first + self._up_to(last - first)
        out = np.empty(size, np.int64)
        flat = out.reshape(-1)
        for k in range(len(flat)):
            flat[k] = first + self._up_to(last - first)
        return out


def _size_for(size: Any, parameters: Any) -> Any:
    """As in NumPy, parameters that are arrays get a number for each element."""
    return np.shape(parameters) if size is None and np.ndim(parameters) > 0 else size


def _exact(integer: Any) -> Any:
    """Python's int of any integer. The `|` refuses a float."""
    return int(integer | 0)


def _halves(integer: Any) -> Any:
    whole = _exact(integer)
    if not -(2**63) <= whole < 2**64:
        raise OverflowError("a seed, and each number of a stream, must fit in 64 bits")
    return whole & _WORD, whole >> 32 & _WORD


def generator(seed: Any, stream: Any = 0) -> Any:
    """A generator with no state in memory, for a kernel or the host.

    `seed` has 64 bits. `stream` is an int or a tuple of up to three, such as `(idx, step)`. Generators that differ in
    either give independent numbers.
    """
    parts = (*stream, 0, 0, 0) if isinstance(stream, tuple) else (stream, 0, 0, 0)
    if len(parts) > 6:
        raise ValueError("a stream is an int, or a tuple of up to three")
    (key0, key1), (a, a_high), (b, b_high), (c, c_high) = _halves(seed), *[_halves(part) for part in parts[:3]]
    # The counter has no room for the high halves, which are nearly always 0, so they are stirred into the key.
    key0 ^= a_high * 0x2545F491 + b_high * 0x4F6CDD1D + c_high * 0x1CE4E5B9 & _WORD
    key1 ^= a_high * 0x133111EB + b_high * 0x7F4A7C15 + c_high * 0x6659FD93 & _WORD
    return Philox(key0, key1, a, b, c, 0)


def __getattr__(name: Any) -> Any:
    """`default_rng` is built on this module, and loads at its first use."""
    if name != "default_rng":
        raise AttributeError(f"`cudapy.random` has no `{name}`; it has `default_rng` and, for kernels, `generator`")
    import importlib

    return importlib.import_module("cudapy._programs.random_arrays").default_rng
