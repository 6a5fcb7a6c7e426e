"""Runs the commands of an `sh` block in a copy of the checkout: as written, or else in the short form given here."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import cudapy as cp
from code_blocks import is_present
from fences import ROOT

# A pattern, and what replaces it.
SHORT_FORMS = {
    r"^\.venv/bin/": "",
    r"^python3 -m venv \.venv$": "python -m venv --without-pip .venv",
    # Not `ninja -n`, which stops at CMake's check of its globs, and so passes any target.
    r"^cmake --build .*": r"\g<0> -- -t commands",
    r"^ctest .*": r"\g<0> --show-only | grep 'Total Tests: [1-9]'",
    r".*\bpytest\b.*": r"\g<0> --collect-only --assert=plain -qq",
    r"^(\S+)/(bin/cudapy_fuzz) -dict=(\S+) -max_len=\d+ (.*)": r"ninja -C \1 -t query \2 && ls \3 \4",
    r"^python benchmarks/run\.py .*": r"\g<0> --quick --suites design --kernels saxpy",
    r"^python benchmarks/report\.py .*": r"\g<0> --no-chart",
    r"\bncu ": "ncu --clock-control none --profile-from-start off ",
}
# A pattern, and the programs, modules or device without which such a command is skipped.
NEEDS = {
    r"\b(cmake|ctest)\b|/cudapy_fuzz ": ["cmake", "ninja"],
    r"clang\+\+|cudapy_fuzz": ["clang++"],
    r"^nvcc ": ["nvcc"],
    r"\bncu ": ["GPU", "ncu"],
    r"\bdask ": ["distributed"],
}
# How CMake and Nsight Compute say that the machine lacks something.
LACK = re.compile(r"\S+\.h was not found|Could NOT find Python|provided by \"Catch2\"|ERR_NVGPUCTRPERM")


def commands_of(code):
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in code.replace("\\\n", " ").splitlines()]
    return [command for line in lines if line for command in line.split(" && ")]


def short_form(command):
    for pattern, replacement in SHORT_FORMS.items():
        command = re.sub(pattern, replacement, command)
    return command


class Shell:
    def __init__(self, folder, translate_command):
        self.folder = folder / "checkout"
        self.folder.mkdir()
        for name in ["CMakeLists.txt", "README.md", "pyproject.toml"]:
            shutil.copy(ROOT / name, self.folder)
        for name in [
            "benchmarks",
            "bindings",
            "cmake",
            "command",
            "common",
            "compiler",
            "docs",
            "examples",
            "runtime",
            "tests",
        ]:
            shutil.copytree(ROOT / name, self.folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        (self.folder / "cudapy").symlink_to(Path(cp.__file__).parent)
        programs = [os.path.dirname(sys.executable), os.path.dirname(translate_command), os.environ["PATH"]]
        self.settings = os.environ | {
            "PATH": os.pathsep.join(programs),
            "CUDAPY_DEVICE": cp.current_device(),
            "CUDAPY_CACHE_DIR": str(folder / "cache"),  # A page clears it.
        }

    def run_block(self, code):
        """Runs the commands that have what they need, and then skips the test if any had not."""
        commands, skipped = commands_of(code), []
        for command in commands:
            if missing := self.missing(command):
                skipped.append(f"`{command}` needs {' and '.join(missing)}")
            elif "pip install" in command:
                check_extras(command)
            elif "dask worker" in command:
                self.join_a_scheduler(command)
            else:
                self.run(short_form(command))
        if skipped:
            pytest.skip(f"{len(commands) - len(skipped)} commands passed, but {'; '.join(skipped)}")

    def missing(self, command):
        needs = [need for pattern, needs in NEEDS.items() if re.search(pattern, command) for need in needs]
        return [need for need in needs if not self.has(need)]

    def has(self, need):
        return is_present(need) if need in ("GPU", "distributed") else shutil.which(need, path=self.settings["PATH"])

    def run(self, command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], cwd=self.folder, env=self.settings, **options
        )
        if result.returncode and (lack := LACK.search(result.stdout)):
            pytest.skip(f"`{command}` cannot run on this machine: {lack[0]}")
        assert result.returncode == 0, f"`{command}` failed:\n{result.stdout[-4000:]}"
        return result.stdout

    def join_a_scheduler(self, command):
        """The worker gets a scheduler on loopback in place of the one on the page."""
        import distributed

        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
        with distributed.LocalCluster(n_workers=0, **local) as cluster, distributed.Client(cluster) as client:
            command, addresses = re.subn(r"tcp://\S+", cluster.scheduler_address, command)
            assert addresses == 1
            command = f"exec env {command} --host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-nanny"
            with subprocess.Popen(["bash", "-c", command], cwd=self.folder, env=self.settings) as worker:
                try:
                    client.wait_for_workers(1, timeout=60)
                    assert f"CUDAPY_DEVICE={client.submit(os.getenv, 'CUDAPY_DEVICE').result(60)} " in command
                finally:
                    worker.kill()


def check_extras(command):
    """Stands in for an installation, which takes minutes and a network."""
    found = re.fullmatch(r"\S*pip install -e '\.\[(.*)\]'", command)
    assert found, f"`{command}` is not the form of installation that CI runs"
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(found[1].split(",")) <= set(extras), f"`{command}` names an extra that pyproject.toml lacks"
