"""The example of a CMake project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "cmake_project"


def cmake(*arguments):
    done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(nvcc, translate_command, tmp_path_factory):
    if shutil.which("cmake") is None:
        pytest.skip("needs CMake")
    source = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("cmake") / "a project")
    # Not in the checkout, whose cudapy/ would hide the installed one.
    package = subprocess.check_output([sys.executable, "-m", "cudapy", "--cmake-dir"], cwd=source, text=True).strip()
    settings = {"cudapy_DIR": package, "CUDAPY_TRANSLATE": translate_command, "CMAKE_CUDA_COMPILER": nvcc}
    cmake("-S", source, "-B", source / "build", *[f"-D{name}={value}" for name, value in settings.items()])
    assert "Translating particles.py" in cmake("--build", source / "build")
    return source


@pytest.mark.gpu
def test_the_example_is_right_on_a_stream_and_in_a_graph(project):
    assert (
        subprocess.check_output([project / "build/bounce"], text=True) == "on a stream: correct\nin a graph: correct\n"
    )


def test_the_example_is_translated_again_when_the_imported_file_changes(project):
    assert "Translating" not in cmake("--build", project / "build")
    # A mistake stops the build before nvcc starts, and leaves the program as it was.
    physics, generated = project / "physics.py", project / "build/bounce_kernels.cudapy/particles.cu"
    physics.write_text(physics.read_text().replace("GRAVITY = 9.81", "GRAVITY = input()"))
    os.utime(physics, (generated.stat().st_mtime + 1,) * 2)
    done = subprocess.run(["cmake", "--build", project / "build"], capture_output=True, text=True)
    assert done.returncode != 0 and "`GRAVITY` is computed by host code" in done.stdout + done.stderr
