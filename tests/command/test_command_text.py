"""How the plain form reads, the header, and the same file from a live function."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda

SAXPY = "# saxpy : void (float a, float* x, float* y)\ndef saxpy(a, x, y):\n    y[idx] = a * x[idx] + y[idx]\n"
HEAD = "# k : void (float a, float* x, float* y)\ndef k(a, x, y):\n"


def kernel_of(text):
    return re.search(r'^extern "C" __global__.*?^}$', text, re.MULTILINE | re.DOTALL)[0]


def test_plain_saxpy_is_short_and_has_the_users_words(command):
    text = command(SAXPY, "--plain").stdout
    kernel = kernel_of(text)
    assert text.count("\n") < 200 and len(kernel.splitlines()) < 15 and text.count("__global__") == 1
    assert "  // y[idx] = a * x[idx] + y[idx]\n" in kernel and "y[idx] = __fmul_rn(a, x[idx]) + y[idx];" in kernel
    assert "floor_div" not in text and "classify" not in text
    assert "y[idx] = __fmul_rn(a, x[idx]) + y[idx];" in cp.translate(SAXPY).replace(" * x_strides0", "").replace(
        " * y_strides0", ""
    )


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("y[idx] = a * x[idx]", "y[idx] = a * x[idx];"),
        ("y[idx] = x[idx // 3 + 1]", "idx / 3 + 1"),
        ("y[idx] = cp.int64(x[idx]) * idx", "cpy::mul("),
        ("if idx > 0 and a > 0:\n y[idx] = 1", "if (idx > 0 && a > 0.0f) {"),
        ("if idx == 0:\n y[0] = 1\nelif idx == 1:\n y[1] = 2", "} else if (idx == 1) {  // elif idx == 1:"),
        ("x[idx], y[idx] = y[idx], x[idx]", "const float t1 = x[idx];"),
        ("y[idx] = 1  # ??/ \\\nx[idx] = 2", "// y[idx] = 1  # ? ?/\n"),
    ],
)
def test_the_plain_form_reads_like_the_python(command, body, code):
    source = "import cudapy as cp\n" + HEAD + "".join(f"    {line}\n" for line in body.splitlines())
    assert code in kernel_of(command(source, "--plain").stdout)


def test_nvcc_fuses_no_product_that_python_rounds(command, build, tmp_path):
    source = f"""\
def scaled(v, by): return v * by
{HEAD}\
    p = a * x[0]
    y[0] = p - x[1]
    y[1] = scaled(x[2], a) + x[3]
    y[2] = x[4] * a
    y[3] = y[2] + x[5]
    y[4] = (x[6] * a if a > 0 else -(x[7] * a)) + x[8]
    y[5] = x[9] / 4 + x[10]
    y[6] = float(x[11]) * float(x[12]) + idx
    y[idx + 7] = a * x[idx] + y[idx + 7]
"""
    command(source, "-o", "k.cu")
    build(tmp_path, "-ptx", "k.cu")
    operations = set(re.findall(r"\b(?:fma|mad|mul)(?:\.rn)?\.f\d\d", (tmp_path / "k.ptx").read_text()))
    # Only a product with its rounding spelled out is safe from the assembler too.
    assert operations and operations <= {"mul.rn.f32", "mul.rn.f64"}


@pytest.mark.parametrize("language", ["c", "c++"])
def test_headers_declare_the_structs_and_go_together(command, tmp_path, language):
    here = Path(__file__).parent
    for name in "ab":
        source = f"import cudapy as cp\nfrom shapes import Box\ndef {name}(x: cp.Array[Box], I: Box): x[idx] = I\n"
        command(source, "-I", here, "--plain", "--header", f"{name}.h")
    program = """
#include "a.h"
#include "b.h"
#include "a.h"
typedef char has_pythons_layout[sizeof(Box) == 12 && sizeof(Side) == 8 ? 1 : -1];
int run(cudaStream_t stream, Box* boxes) {
  const Box box = {{true, 2}, 3};
  return launch_a(1, 1, 1, boxes, box.depth, &box) + enqueue_b(stream, 1, 1, 1, boxes, 1, &box) + finish_b(stream);
}
"""
    compiler = (os.environ.get("CXX") or "c++").split()
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", "-x", language, "-"]
    subprocess.run([*compiler, *flags], input=program, text=True, check=True, cwd=tmp_path)


def test_a_named_launch_gets_a_form_of_its_own(command):
    source = "import cudapy as cp\ndef k(p: cp.Array[cp.float32, 2]):\n    for j in range(p.shape[1]): p[idx, j] = j\n"
    usual, asked = command(source).stdout, command(source, "--launch", "p.shape[1]=3").stdout
    assert asked.count("__global__") == usual.count("__global__") + 1


def test_a_live_function_gives_the_commands_file_with_its_numbers_as_constants(command):
    gain = 2.5

    def scale(x: cp.Array[cp.float32]):
        x[idx] = x[idx] * gain

    kernel = cp.compile(scale)
    kernel(1)(np.ones(1, np.float32))
    gain = 3.5
    kernel(1)(np.ones(1, np.float32))
    live = cp.translate(kernel, standalone=True)
    written = command(
        "import cudapy as cp\ngain = 3.5\ndef scale(x: cp.Array[cp.float32]):\n    x[idx] = x[idx] * gain\n"
    )
    assert (
        "3.5f" in live
        and re.sub(r'"\S+\.py:\d+', "", live).split() == re.sub(r'"k\.py:\d+', "", written.stdout).split()
    )


def test_a_live_function_may_capture_an_array_only_as_a_constant():
    table = np.array([7, 8], np.int32)

    def captured(x: cp.Array[cp.int32]):
        x[idx] = table[idx]

    def constant(x: cp.Array[cp.int32]):
        x[idx] = cuda.const.array_like(table)[idx]

    with pytest.raises(cp.CompileError, match="cannot capture `table`"):
        cp.translate(captured, standalone=True)
    assert "int launch_constant(int64_t nx, int64_t ny, int64_t nz, int32_t* x, int64_t x_size)" in cp.translate(
        constant, standalone=True
    )
