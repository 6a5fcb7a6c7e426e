"""Builds the extension and cudapy-translate with CMake. The package's metadata is in pyproject.toml."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
COMMAND = "cudapy-translate"
HEADER_WHEELS = {
    "FMT": "cmeel-fmt>=12,<13",
    "CUDA": "nvidia-cuda-runtime>=13,<14",
    "NVRTC": "nvidia-cuda-nvrtc>=13,<14",
}


def output_of(*command: str, stdin: str = "") -> str | None:
    try:
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def usable_tool(name: str, oldest: tuple[int, int]) -> bool:
    version = re.search(r"(\d+)\.(\d+)", output_of(name, "--version") or "")
    return version is not None and (int(version[1]), int(version[2])) >= oldest


def system_include(header: str, condition: str = "1") -> Path | None:
    """The folder in which the compiler or a CUDA toolkit has `header`, if its macros meet `condition`."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"]
    includes = [f"-I{toolkit}/include" for toolkit in toolkits if toolkit]
    source = f"#include <{header}>\n#if !({condition})\n#error\n#endif\n"
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    text = output_of(*compiler, "-std=c++20", "-E", "-xc++", *includes, "-", stdin=source)
    found = re.search(rf'^# 1 "(.*)/{re.escape(header)}"', text or "", re.MULTILINE)
    return Path(found[1]) if found else None


def system_includes() -> dict[str, Path | None]:
    if os.environ.get("CUDAPY_SYSTEM_HEADERS") == "0":
        return dict.fromkeys(HEADER_WHEELS)
    return {
        "FMT": system_include("fmt/core.h", "FMT_VERSION >= 90000 && FMT_VERSION < 130000"),
        "CUDA": system_include("cuda.h", "CUDA_VERSION >= 12000"),
        "NVRTC": system_include("nvrtc.h"),
    }


def missing_requirements() -> list[str]:
    wheels = [HEADER_WHEELS[name] for name, folder in system_includes().items() if folder is None]
    if not usable_tool("cmake", (3, 22)):
        wheels.append("cmake>=3.22")
    if not usable_tool("ninja", (1, 10)):
        wheels.append("ninja>=1.10")
    return wheels


class CMakeBuild(build_ext):
    @property
    def folder(self) -> Path:
        return Path(self.build_temp).resolve()

    def build_extension(self, extension: Extension) -> None:
        # An earlier build's cache may name tools in a build environment that is gone.
        (self.folder / "CMakeCache.txt").unlink(missing_ok=True)
        settings = {f"CUDAPY_{name}_INCLUDE_DIR": folder for name, folder in system_includes().items() if folder}
        settings |= {"Python_EXECUTABLE": sys.executable, "CMAKE_LIBRARY_OUTPUT_DIRECTORY": self.folder / "lib"}
        settings["CUDAPY_UNITY"] = "ON"
        generator = "Ninja" if usable_tool("ninja", (1, 10)) else "Unix Makefiles"
        arguments = [f"-D{name}={value}" for name, value in settings.items()]
        arguments += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        subprocess.run(["cmake", "-S", ROOT, "-B", self.folder, "-G", generator, *arguments], check=True)

        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        subprocess.run(["cmake", "--build", self.folder, "-j", jobs, "--target", "_core", COMMAND], check=True)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.folder / "lib" / target.name, target)
        if self.editable_mode:  # CMake's package is then far from the environment's commands.
            shutil.copy(self.folder / "bin" / COMMAND, ROOT / "cudapy" / "cmake")


class BuildCommand(Command):
    """Stands in for build_scripts, which takes every script for text."""

    def initialize_options(self) -> None:
        self.build_dir = None
        self.executable = None
        self.force = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return []

    def run(self) -> None:
        self.run_command("build_ext")
        self.mkpath(self.build_dir)
        shutil.copy(self.get_finalized_command("build_ext").folder / "bin" / COMMAND, self.build_dir)


setup(
    license="MIT",
    ext_modules=[Extension("cudapy._core", sources=[])],
    scripts=[COMMAND],
    cmdclass={"build_ext": CMakeBuild, "build_scripts": BuildCommand},
    setup_requires=missing_requirements(),
)
