"""Makes many xoroshiro128+ states at once.

A jump is linear in the 128 bits of a state, so it is a matrix over GF(2). Squaring it gives the longer jumps, and
each of those doubles the number of states that are ready.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

# Rows of (s0, s1). A matrix is 128 such rows: the images of the states that have one bit set.
Words = NDArray[np.uint64]

JUMP_POLYNOMIAL = (0xBEAC0467EBA5FACB, 0xD86B048B86AA9922)
_MASK = 2**64 - 1


def make_states(count: int, seed: int, first_subsequence: int) -> Words:
    word = _split_mix(seed)
    states = np.full((max(count, 1), 2), word, np.uint64)
    powers = [_jump_matrix()]
    while len(powers) < max(count, first_subsequence).bit_length():
        powers.append(_apply(powers[-1], powers[-1]))
    for bit, matrix in enumerate(powers):
        if first_subsequence >> bit & 1:
            states[:1] = _apply(matrix, states[:1])
    for bit, matrix in enumerate(powers):
        later = states[1 << bit : 2 << bit]
        later[:] = _apply(matrix, states[: len(later)])
    return states[:count]


def _split_mix(seed: int) -> int:
    word = (seed + 0x9E3779B97F4A7C15) & _MASK
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _MASK
    return word ^ word >> 31


def _jump_matrix() -> Words:
    states = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view(np.uint64)
    jumped = np.zeros_like(states)
    for bit in range(128):
        if JUMP_POLYNOMIAL[bit // 64] >> bit % 64 & 1:
            jumped ^= states
        s0, mixed = states[:, 0], states[:, 0] ^ states[:, 1]
        states = np.stack([(s0 << 55 | s0 >> 9) ^ mixed ^ mixed << 14, mixed << 36 | mixed >> 28], axis=1)
    return jumped


def _apply(matrix: Words, states: Words) -> Words:
    """Multiplies a byte at a time, from tables of the images of all 256 values of each byte."""
    tables = np.zeros((16, 256, 2), np.uint64)
    for bit in range(8):
        tables[:, 1 << bit : 2 << bit] = tables[:, : 1 << bit] ^ matrix[bit::8, None]
    images = np.zeros_like(states)
    for table, byte in zip(tables, states.view(np.uint8).T, strict=True):
        images ^= table.take(byte, axis=0)
    return images
