"""Building hand-written CUDA C, and finding its kernels and variables."""

from __future__ import annotations

import hashlib
import os
import shlex
from collections.abc import Sequence
from typing import Any

from .. import _core, _types
from .._arrays import transfers
from .._core import CudaArray
from . import missing, text
from .functions import Function, Parameter
from .memory import DeviceAllocation

DEFAULT_NVCC_FLAGS: list[str] = []  # The options of a module that is given none.
_INCLUDE_PATHS = "CPATH", "CPLUS_INCLUDE_PATH"  # The CPU device's compiler searches these too.


class SourceModule:
    """CUDA C, built for the current device or found in the cache. A mistake in it is a `cp.CompileError`.

    options: for the compiler, such as "-DSIZE=16" or "--use_fast_math".
    include_dirs: the folders of the headers that it includes.

    The others change nothing: NVRTC builds for the device that is there, and a kernel is found by its name.
    """

    def __init__(
        self,
        source: str,
        nvcc: str = "nvcc",
        options: Sequence[str] | str | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: str | None = None,
        code: str | None = None,
        cache_dir: Any = None,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        if not isinstance(source, str):
            raise TypeError(f"SourceModule takes the text of CUDA C, not a `{type(source).__name__}`")
        if "\0" in source:
            raise ValueError("the text has a null character")
        self._device = _core.device_name(None)
        on_cpu = self._device == "cpu"
        words = (
            shlex.split(options)
            if isinstance(options, str)
            else list(DEFAULT_NVCC_FLAGS if options is None else options)
        )
        flags = text.compiler_flags([*words, *(f"-I{os.fspath(folder)}" for folder in include_dirs)], on_cpu=on_cpu)
        prepared = text.prepare(source, on_cpu=on_cpu)
        macros = [f"#define {flag[2:].replace('=', ' ', 1)}" for flag in flags if flag.startswith("-D")]
        folders = ["/", *(flag[2:] for flag in flags if flag.startswith("-I"))]
        folders += (each for name in _INCLUDE_PATHS for each in os.environ.get(name, "").split(os.pathsep) if each)
        headers = text.included_texts("\n".join([*macros, source]), folders, set())
        digest = hashlib.sha256(b"\0".join(headers)).hexdigest()
        if prepared.has_includes and not on_cpu:
            flags += text.toolkit_flags(_core.nvrtc_info()[0])
        self._native = _core.build_module(f"{prepared.text}\n// Headers: {digest}\n", flags, prepared.cooperative)
        if isinstance(self._native, str):
            raise text.compile_error(source, self._native)
        self._functions = {name: function for name in prepared.kernels if (function := self._find_function(name))}
        self._globals: dict[str, DeviceAllocation] = {}

    def _find_variable(self, name: str) -> CudaArray | None:
        found = _core.find_variable(self._native, name)
        return _core.wrap(found[0], _types.uint8, found[1:], (1,), False, self._device, self._native) if found else None

    def _find_function(self, name: str) -> Function | None:
        found, table = _core.find_kernel(self._native, name), self._find_variable(text.PARAMETERS_PREFIX + name)
        if found is None or table is None:
            return None
        rows = transfers.read(table).view("i4").reshape(-1, 3)[:-1].tolist()
        return Function(name, self._device, found, [Parameter(bool(row[0]), chr(row[1]), row[2]) for row in rows])

    def get_function(self, name: str) -> Function:
        """The `__global__` function of that name."""
        if name not in self._functions:
            raise ValueError(
                f"the module has no kernel called {name!r}; it has {', '.join(self._functions) or 'none'}. A kernel "
                "must be written out in the text itself: call a template, a macro or a header's code from a plain one"
            )
        return self._functions[name]

    def get_global(self, name: str) -> tuple[int, int]:
        """The address and the size in bytes of a `__device__` or `__constant__` variable, for `memcpy_htod`."""
        if name not in self._globals:
            memory = self._find_variable(name)
            if memory is None:
                raise ValueError(f"the module has no `__device__` or `__constant__` variable called {name!r}")
            self._globals[name] = DeviceAllocation(memory)
        return int(self._globals[name]), self._globals[name]._bytes().size

    def __getattr__(self, name: str) -> Any:
        missing.refuse("SourceModule", name)

    def __repr__(self) -> str:
        return f"<cudapy SourceModule with {', '.join(self._functions) or 'no kernels'}, on {self._device}>"
