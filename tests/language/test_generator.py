"""`cp.random.generator` draws the same numbers in a kernel as on the host."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import random


def test_philox_gives_its_published_answers():
    assert random._philox(0, 0, 0, 0, 0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert random._philox(*[0xFFFFFFFF] * 6) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)


@pytest.mark.parametrize(("seed", "step"), [(3, 4), (2**64 - 1, -(2**40))])
def test_single_numbers(like_python, seed, step):
    def roll(rng):
        return rng.integers(1, 7)

    def draw(seed, step, reals, whole):
        for k in range(len(reals)):
            rng = random.generator(seed, (k, step))
            reals[k] = rng.random(), rng.random(dtype=np.float32), rng.uniform(-3, 8), np.float32(rng.normal(2, 5))
            whole[k] = roll(rng), rng.integers(10), rng.integers(-(2**61), 2**62), rng.integers(0, 2**31)

    like_python(draw, seed, step, np.zeros((20, 4)), np.zeros((20, 4), np.int64))


def test_streams_that_differ_only_past_32_bits_are_apart():
    streams = [0, 2**32, (0, 2**32), (0, 0, 2**32), (0, 1), (0, 0, 1), -1, 2**32 - 1]
    assert len({random.generator(1, stream).random() for stream in streams}) == len(streams)


def test_bad_arguments():
    def empty_range(out):
        out[0] = random.generator(1, 2).integers(5, 5)

    with pytest.raises(ValueError, match="less than `high`"):
        cp.compile(empty_range)(1)(np.zeros(1))
    with pytest.raises(OverflowError, match="64 bits"):
        random.generator(2**64)
    with pytest.raises(ValueError, match="up to three"):
        random.generator(1, (1, 2, 3, 4))
    with pytest.raises(TypeError):
        random.generator(1.5)


def test_arrays_of_numbers(like_python):
    def draw(seed, out):
        rng = random.generator(seed, 9)
        out[0] = rng.random(5, dtype=cp.float32)
        out[1] = rng.random(5) + rng.integers(-5, 5, size=5)
        out[2:4] = rng.normal(1, 2, size=(2, 5))
        out[4] = rng.uniform(0, out[0] + 1)

    like_python(draw, 11, np.zeros((5, 5)), rtol=1e-13)
