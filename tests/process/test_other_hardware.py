"""Code for GPUs and processors that are not here, and limits that only the back end can confirm."""

import re
import shutil

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda, driver
from nvrtc_check import NvrtcCheck


def depth(n: int) -> int:
    return 0 if n == 0 else 1 + depth(n - 1)


def needs_volta(shorts, halves, doubles, out):
    cuda.nanosleep(10)
    cuda.atomic.add(shorts, idx % 2, 3)
    cuda.atomic.add(halves, idx % 2, 1)
    cuda.atomic.add(doubles, 0, 0.5)
    out[idx, 0] = cuda.match_any_sync(0xFFFFFFFF, idx // 4)
    out[idx, 1] = cuda.match_all_sync(0xFFFFFFFF, len(out))[0]
    out[idx, 2] = cuda.match_all_sync(0xFFFFFFFF, idx)[0] + depth(idx)


def arguments():
    return np.zeros(2, np.int16), np.zeros(2, np.float16), np.zeros(1), np.zeros((32, 3), np.int64)


@pytest.mark.nvrtc
def test_the_oldest_gpus_are_given_nothing_that_they_lack(tmp_path, monkeypatch):
    text = cp.kernel(needs_volta).inspect(*arguments(), threads=32).cuda
    monkeypatch.setenv("CXX", "c++")  # The check sets it.
    lacking = """
        #undef __CUDA_ARCH__
        #define __CUDA_ARCH__ 500
        #define __nanosleep needs_sm_70
        #define __match_any_sync needs_sm_70
        #define __match_all_sync needs_sm_70
        #define atomicCAS(at, ...) (atomicCAS(at, __VA_ARGS__) + 0 * sizeof(char[int(sizeof *at) - 3]))
        #define atomicAdd add_before_sm_60
        template <class T> __device__ T add_before_sm_60(T*, T);
        __device__ double add_before_sm_60(double*, double) = delete;
    """
    text = re.sub(r"\b(atom\.add\.noftz\.f16|stacksave|st\.release)", r"lacks.\1", text)
    assert NvrtcCheck(tmp_path).refusal((lacking + text).encode()) is None


@pytest.mark.gpu
def test_what_stands_in_on_the_oldest_gpus_gives_the_same_results():
    prelude = cp.kernel(needs_volta).inspect(*arguments(), threads=32).cuda.rpartition("}  // namespace cpy")
    source = f"""
        #undef __CUDA_ARCH__
        #define __CUDA_ARCH__ 500
        {prelude[0]}{prelude[1]}
        __global__ void stand_ins(short* shorts, cpy::float16* halves, double* doubles, long (*out)[3]) {{
          const int me = threadIdx.x;
          cpy::pause(10);
          cpy::atomic<cpy::Add>(shorts + me % 2, 3);
          cpy::atomic<cpy::Add>(halves + me % 2, cpy::to_float16(1.0f));
          cpy::atomic<cpy::Add>(doubles, 0.5);
          out[me][0] = cpy::match_any(~0u, me / 4);
          out[me][1] = cpy::match_all(~0u, 32);
          out[me][2] = cpy::match_all(~0u, me) + me;
        }}
    """
    found, expected = arguments(), arguments()
    driver.SourceModule(source).get_function("stand_ins")(*map(driver.InOut, found), block=32)
    cp.kernel(needs_volta)[1, 32](*expected)
    assert [array.tolist() for array in found] == [array.tolist() for array in expected]
    assert found[0].tolist() == [48, 48] and found[3][5].tolist() == [0xF0, 0xFFFFFFFF, 5]


def crowded(rows, out):
    kept = cuda.local.array(40, np.float64)
    for k in range(40):
        kept[k] = rows[k, idx]
    for _ in range(len(out)):
        for k in range(40):
            kept[k] = kept[k] * kept[(k + 7) % 40] + 1
    out[idx] = kept.sum()


@pytest.mark.nvrtc
def test_max_registers_is_obeyed():
    def registers(**options):
        report = cuda.jit(**options)(crowded).inspect(np.ones((40, 999)), np.ones(999), threads=999).report
        return int(re.search(r"registers: (\d+)", report)[1])

    assert registers(max_registers=32) <= 32 < min(registers(), registers(max_registers=255))


def test_a_compiler_that_cannot_tune_for_this_processor(tmp_path, monkeypatch):
    compiler = tmp_path / "picky"
    compiler.write_text(
        '#!/bin/sh\ncase "$*" in *=native*) echo "does not support -march=native"; exit 1;; esac\n'
        f'exec {shutil.which("c++")} "$@"\n'
    )
    compiler.chmod(0o700)
    monkeypatch.setenv("CUDAPY_CXX", str(compiler))
    out = np.zeros(2)
    with cp.device("cpu"):
        cp.compile("def number(out):\n    out[idx] = idx + 1\n")(2)(out)
    assert out.tolist() == [1, 2]
