import numpy as np
import pytest

from cudapy import cuda
from cudapy.cuda.random import create_xoroshiro128p_states

numba = pytest.importorskip("numba")
their_cuda = pytest.importorskip("numba.cuda")
their_random = pytest.importorskip("numba.cuda.random")


def test_numbas_types_helpers_and_intrinsics_serve():
    grid, atomic = their_cuda.grid, their_cuda.atomic

    @numba.njit
    def twice(v):
        return 2 * v

    @cuda.jit(numba.void(numba.float32[:], numba.int32))
    def mix(out, n):
        atomic.add(out, grid(1), twice(n) + numba.int8(257) + their_cuda.threadIdx.x)

    out = np.zeros(2, np.float32)
    mix[1, 2](out, 3)
    assert out.tolist() == [7, 8]


def test_a_seed_gives_numbas_numbers():
    theirs = np.empty(50, their_random.xoroshiro128p_dtype)
    their_random.init_xoroshiro128p_states_cpu(theirs, 7, 3)
    ours = create_xoroshiro128p_states(50, seed=7, subsequence_start=3)
    assert ours.copy_to_host().tolist() == theirs.tolist()

    @cuda.jit
    def draw(states, out):
        out[0] = their_random.xoroshiro128p_uniform_float64(states, 49)

    out = np.zeros(1)
    draw[1, 1](ours, out)
    assert out[0] == their_random.xoroshiro128p_uniform_float64(theirs, 49)


def test_overloads_choose_by_type_and_numbas_loops_are_plain_ones():
    from numba.extending import overload, register_jitable

    def size(x, scale=1):
        raise NotImplementedError

    @overload(size)
    def _(x, scale=1):
        if isinstance(x, numba.types.Array):
            return lambda x, scale=1: len(x) * scale

    @overload(size)
    def _(x, scale=1):
        if isinstance(x, numba.types.Float):
            return lambda x, scale=1: abs(x) * scale

    @register_jitable
    def total(items):
        found = 0
        for item in numba.literal_unroll(items):
            found += size(item, scale=2)
        return found

    @cuda.jit
    def fill(out):
        for k in numba.prange(len(out)):
            out[k] = total((out, -0.25 * k))

    out = np.zeros(2)
    fill[1, 1](out)
    assert out.tolist() == [4, 4.5]
