import importlib.util
import itertools

import pytest

numbers = itertools.count()


@pytest.fixture
def load(tmp_path):
    """Saves text or bytes as a module, and imports it."""

    def load(content, folder="."):
        path = tmp_path / folder / f"module{next(numbers)}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load
