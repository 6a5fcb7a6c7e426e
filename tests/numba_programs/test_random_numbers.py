import numpy as np
import pytest

from cudapy import cuda
from cudapy.cuda import random
from cudapy.cuda.random import create_xoroshiro128p_states


def host_states(*args, **keywords):
    return create_xoroshiro128p_states(*args, **keywords).copy_to_host().tolist()


def test_the_first_state_is_the_published_splitmix64_output():
    assert host_states(1, seed=0) == [(0xE220A8397B1DCDAF, 0xE220A8397B1DCDAF)]


def test_each_state_is_one_jump_after_the_last():
    @cuda.jit
    def jump(states):
        random.xoroshiro128p_jump(states, cuda.grid(1))

    states = create_xoroshiro128p_states(1001, seed=5)
    before = states.copy_to_host().tolist()
    jump.forall(1000)(states)
    assert states.copy_to_host().tolist()[:1000] == before[1:]


def test_a_subsequence_starts_where_the_earlier_states_end():
    states = create_xoroshiro128p_states(3, seed=0)
    random.init_xoroshiro128p_states(states, seed=-1, subsequence_start=1_000_001)
    assert states.copy_to_host().tolist() == host_states(5, 2**64 - 1, 999_999)[2:]
    assert host_states(0, seed=1) == []
    with pytest.raises(ValueError, match="negative"):
        host_states(1, 1, -1)


def test_the_distributions_have_their_moments():
    @cuda.jit
    def draw(states, out):
        i = cuda.grid(1)
        out[0, i] = random.xoroshiro128p_uniform_float32(states, i)
        out[1, i] = cuda.random.xoroshiro128p_uniform_float64(states, i)
        out[2, i] = random.xoroshiro128p_normal_float32(states, i)
        out[3, i] = random.xoroshiro128p_normal_float64(states, i)

    count = 100_000
    out = np.zeros((4, count))
    draw.forall(count)(create_xoroshiro128p_states(count, seed=9), out)
    np.testing.assert_allclose(out.mean(axis=1), [0.5, 0.5, 0, 0], atol=0.015)
    np.testing.assert_allclose(out.var(axis=1), [1 / 12, 1 / 12, 1, 1], rtol=0.02)
    assert [(row == row.astype(np.float32)).all() for row in out] == [True, False, True, False]
