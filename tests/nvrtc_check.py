"""Compiles with NVRTC each text that the CPU device builds, so that tests without a GPU also prove the GPU's code.

The CPU device is given a stand-in compiler, which keeps a copy of each source and then runs the real one.
"""

import ctypes
import os
import re
import shlex
import shutil
from pathlib import Path

KERNEL_TEXT = re.compile(rb'^#line 1 "kernel.cu"\n(.*?)^CPY_ENTRY\(', re.DOTALL | re.MULTILINE)
OPTIONS = [b"-arch=sm_90", b"--std=c++17", b"--fmad=false"]
NEWER_OPTIONS = {(12, 4): b"--minimal", (12, 9): b"--no-cache"}
STAND_IN = """\
#!/bin/sh
[ -f "$1" ] && {copy} "$1" {folder}/$$.cpp
exec {compiler} "$@"
"""


class NvrtcCheck:
    def __init__(self, folder):
        """Sets CXX, for this process and those that it starts."""
        from cudapy import _core  # Not before conftest.py has set the environment.

        self.folder = Path(folder)
        self.nvrtc = ctypes.CDLL(_core.nvrtc_info()[0])
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        self.options = OPTIONS + [flag for since, flag in NEWER_OPTIONS.items() if (major.value, minor.value) >= since]

        compiler = os.environ.get("CXX") or shutil.which("c++") or "g++"
        script = self.folder / "c++"
        script.write_text(STAND_IN.format(copy=shutil.which("cp"), folder=shlex.quote(str(folder)), compiler=compiler))
        script.chmod(0o700)
        os.environ["CXX"] = str(script)

    def refusal(self, text):
        """NVRTC's log if it refuses `text`, else None."""
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        assert self.nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"kernel.cu", 0, None, None) == 0
        options = (ctypes.c_char_p * len(self.options))(*self.options)
        failed = self.nvrtc.nvrtcCompileProgram(program, len(options), options)
        self.nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        self.nvrtc.nvrtcGetProgramLog(program, log)
        self.nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
        return f"error {failed}: {log.value.decode(errors='replace')}" if failed else None

    def take_texts(self):
        """Those built since the last call."""
        texts = set()
        for path in self.folder.glob("*.cpp"):
            texts.update(KERNEL_TEXT.findall(path.read_bytes()))
            path.unlink()
        return texts
