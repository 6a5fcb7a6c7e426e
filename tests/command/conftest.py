import os
import shutil
import subprocess
import textwrap

import pytest


@pytest.fixture
def command(translate_command, tmp_path):
    """Runs cudapy-translate in an empty folder, on a source given as text or bytes and saved as `name`."""

    def run(source, *arguments, name="k.py", status=0, **options):
        if source is not None:
            (tmp_path / name).write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
            arguments = (name, *arguments)
        line = [translate_command, *arguments]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def nvcc():
    found = shutil.which("nvcc") or shutil.which("nvcc", path=os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin")
    return found or pytest.skip("needs nvcc")


@pytest.fixture(scope="session")
def build(nvcc):
    """Runs nvcc in a folder, with every warning an error."""

    def run(folder, *arguments):
        line = [nvcc, "-Xcompiler", "-Wall,-Wextra,-Werror", "-Werror", "all-warnings", *arguments]
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0 and done.stderr == "", done.stderr

    return run
