"""Threads that cooperate: barriers, warp operations, and the CPU device's report of those that never meet."""

import inspect

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda

ALL = 0xFFFFFFFF


def test_a_barrier_counts_only_threads_that_have_not_returned():
    def census(out):
        if threadIdx.x >= 70:
            return
        out[idx, 0] = cuda.syncthreads_count(threadIdx.x % 2)
        out[idx, 1] = cuda.syncthreads_and(threadIdx.x != 3 or blockIdx.x == 0)
        out[idx, 2] = cuda.syncthreads_or(idx == 69)

    out = np.zeros((200, 3), np.int32)
    cp.compile(census)(200, block=100)(out)
    assert out.tolist() == [[35, 1, 1]] * 70 + [[0, 0, 0]] * 30 + [[35, 0, 0]] * 70 + [[0, 0, 0]] * 30


def test_the_largest_block_in_three_dimensions():
    def reverse(values):
        staged = cuda.shared.array(0, cp.int64)
        k = threadIdx.x + 16 * (threadIdx.y + 8 * threadIdx.z)
        for _ in range(3):
            staged[k] = values[blockIdx.z, k] + 1
            cuda.syncthreads()
            values[blockIdx.z, k] = staged[1023 - k]
            cuda.syncthreads()

    values = np.arange(5 * 1024).reshape(5, 1024)
    expected = values[:, ::-1] + 3
    cp.compile(reverse)(16, 8, 40, block=(16, 8, 8), shared_bytes=8192)(values)
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_shuffles(dtype):
    def shuffle(values, out):
        out[0, idx] = cuda.shfl_sync(ALL, values[idx], 37)
        out[1, idx] = cuda.shfl_up_sync(ALL, values[idx], 3)
        out[2, idx] = cuda.shfl_down_sync(ALL, values[idx], 3)
        out[3, idx] = cuda.shfl_xor_sync(ALL, values[idx], 9)

    values = (np.arange(128) * -((2**20 + 1.25) ** (np.dtype(dtype).itemsize // 4))).astype(dtype)
    out = np.zeros((4, 128), dtype)
    cp.compile(shuffle)(128, block=64)(values, out)
    i = np.arange(128)
    lane = i % 32
    sources = [i - lane + 5, np.where(lane >= 3, i - 3, i), np.where(lane < 29, i + 3, i), i ^ 9]
    np.testing.assert_array_equal(out, values[sources])


def test_votes_and_matches_under_separate_masks():
    def vote(out):
        lane = cuda.laneid
        mask = 0xFF if lane < 8 else 0xFFFFFF00
        out[idx, 0] = cuda.ballot_sync(mask, lane % 2 == 1)
        out[idx, 1] = cuda.any_sync(mask, lane == 3)
        out[idx, 2] = cuda.all_sync(mask, lane != 3)
        out[idx, 3] = cuda.eq_sync(mask, lane > 20)
        out[idx, 4] = cuda.match_any_sync(mask, lane // 4)
        out[idx, 5], out[idx, 6] = cuda.match_all_sync(mask, max(lane, 7))

    out = np.zeros((32, 7), np.uint32)
    cp.compile(vote)(32, block=32)(out)
    assert out[:8].tolist() == [[0xAA, 1, 0, 1, 0xF << lane // 4 * 4, 0xFF, 1] for lane in range(8)]
    assert out[8:].tolist() == [[0xAAAAAA00, 0, 1, 0, 0xF << lane // 4 * 4, 0, 0] for lane in range(8, 32)]


def test_a_warp_does_not_wait_for_lanes_that_returned_or_never_were():
    def partial(out):
        if idx % 32 < 2 or idx == 31:
            return
        cuda.syncwarp()
        out[idx] = cuda.ballot_sync(ALL, True)

    out = np.zeros(40, np.uint32)
    cp.compile(partial)(40, block=40)(out)
    assert out.tolist() == [0, 0, *[0x7FFFFFFC] * 29, 0, 0, 0, *[0xFC] * 6]


def test_the_active_mask_holds_the_lanes_of_a_branch():
    def active(out):
        if idx % 4 == 0:
            out[idx] = cuda.activemask()
        cuda.syncthreads()

    out = np.zeros(64, np.uint32)
    cp.compile(active)(64, block=64)(out)
    assert out.tolist() == [0x11111111, 0, 0, 0] * 16


def split_at_barriers(out):
    if threadIdx.x < 40:
        cuda.syncthreads()
    else:
        cuda.syncthreads()  # here
    out[idx] = 1


def split_in_a_warp(out):
    if threadIdx.x < 16:
        cuda.syncwarp()  # here
    cuda.syncthreads()
    out[idx] = 1


@pytest.mark.parametrize(
    "function, message, thread",
    [(split_at_barriers, "different barriers", 40), (split_in_a_warp, "lanes of its mask", 0)],
)
def test_the_cpu_device_reports_threads_that_never_meet(function, message, thread):
    lines, first = inspect.getsourcelines(function)
    kernel, out = cp.compile(function), np.zeros(64)
    with cp.device("cpu"):
        with pytest.raises(RuntimeError, match=message) as caught:
            kernel(64, block=64)(out)
        kernel(16, block=16)(out)
    assert lines[caught.value.lineno - first].endswith("# here\n")
    assert caught.value.thread == (thread, 0, 0)
    assert out.sum() == 16
