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
