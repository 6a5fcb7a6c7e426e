"""How each kernel is launched, and on what data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

PROGRAMS = {}
generator = np.random.default_rng(0)


@dataclass(frozen=True)
class Program:
    function: Callable
    size: int
    launch_at: Callable  # size -> (the numbers of threads, the arguments)
    block: tuple | None  # Only if the kernel needs it.
    counts_floats: bool  # Its integers count floats by bins, so a last digit can move one.


def as_tuple(extents):
    return extents if isinstance(extents, tuple) else (extents,)


def program(size, launch_at, block=None, counts_floats=False):
    def register(function):
        PROGRAMS[function.__name__] = Program(function, size, launch_at, block and as_tuple(block), counts_floats)
        return function

    return register


def zeros(*shape, of=np.float32):
    return np.zeros(shape, of)


def reals(*shape, of=np.float32):
    return generator.random(shape, of)


def integers(limit, *shape, of=np.int32):
    return generator.integers(0, limit, shape, of)


def nearby(rows, columns, reach):
    """For each row, the numbers of some rows that follow within `reach`."""
    return (np.arange(rows, dtype=np.int32)[:, None] + integers(reach, rows, columns)) % rows


def sparse_rows(rows, mean_length):
    """The offsets and columns of a banded matrix in compressed rows."""
    lengths = mean_length // 2 + integers(mean_length + 1, rows)
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return offsets, (np.repeat(np.arange(rows, dtype=np.int32), lengths) + integers(2000, offsets[-1])) % rows
