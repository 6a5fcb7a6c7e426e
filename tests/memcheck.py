"""`pytest --memcheck -n 8`: runs each worker, and each Python that a test starts, under compute-sanitizer's memcheck.

Each process has a sanitizer of its own. One that follows a whole tree of processes can hang on a child without a GPU.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

FLAGS = [
    "--tool=memcheck",
    "--target-processes=application-only",
    "--port=$((10000 + $$ % 5000 * 10))",  # Ten for each sanitizer, so that none finds another's program.
    "--launch-timeout=0",
    "--require-cuda-init=no",
    "--check-exit-code=no",
    "--report-api-errors=no",  # Tests ask the driver for missing names, and for too much memory, on purpose.
    "--show-backtrace=device",  # Host backtraces keep Python's frames alive.
]
LAUNCHER = """#!/bin/sh
if [ "$CUDAPY_DEVICE" = cpu ] || [ -z "${{CUDA_VISIBLE_DEVICES-all}}" ]; then exec {python} "$@"; fi
exec compute-sanitizer {flags} --log-file="$MEMCHECK_LOGS/%p.log" {python} "$@"
"""


class Controller:
    """Starts the workers through the launcher, and fails the run if any log has an error."""

    def __init__(self, config):
        if not config.getoption("numprocesses", None) or shutil.which("compute-sanitizer") is None:
            raise pytest.UsageError("--memcheck needs workers, as in `-n 8`, and compute-sanitizer on the PATH")
        folder = tempfile.TemporaryDirectory(prefix="cudapy-memcheck-")
        config.add_cleanup(folder.cleanup)
        self.logs = Path(folder.name)
        self.launcher = self.logs / "python"
        self.launcher.write_text(LAUNCHER.format(python=shlex.quote(sys.executable), flags=" ".join(FLAGS)))
        self.launcher.chmod(0o700)
        os.environ["MEMCHECK_LOGS"] = folder.name

    def pytest_xdist_setupnodes(self, specs):
        for spec in specs:
            spec.python = str(self.launcher)

    def pytest_configure_node(self, node):
        node.workerinput["memcheck"] = json.dumps([str(self.launcher), dict(os.environ)])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        logs = [path.read_text(errors="replace") for path in self.logs.glob("*.log")]
        clean = sum("ERROR SUMMARY: 0 errors" in log for log in logs)
        faulty = [log for log in logs if re.search(r"ERROR SUMMARY: [1-9]|=== Invalid ", log)]
        self.summary = [
            *faulty,
            f"memcheck: {clean} processes clean, {len(faulty)} with errors, "
            f"{len(logs) - clean - len(faulty)} that never used the GPU or were killed",
        ]
        if faulty or clean < session.config.getoption("numprocesses"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for text in self.summary:
            terminalreporter.write_line(text)


class Worker:
    """Keeps this process's sanitizer from its children, and gives them their own."""

    def __init__(self, config):
        import cudapy as cp

        cp.current_device()  # Starts CUDA, which attaches the sanitizer.
        if "libsanitizer" not in Path("/proc/self/maps").read_text():
            raise pytest.UsageError("--memcheck: compute-sanitizer did not attach; it needs a GPU that it supports")
        self.launcher, outside = json.loads(config.workerinput["memcheck"])
        for name in [name for name in os.environ if name.startswith(("NV", "LD_")) or "INJECTION" in name]:
            del os.environ[name]
            if name in outside:
                os.environ[name] = outside[name]

    @pytest.fixture(autouse=True)
    def children_under_memcheck(self, request, monkeypatch):
        if not request.node.get_closest_marker("plain_children"):
            monkeypatch.setattr(sys, "executable", self.launcher)


def register(config):
    config.pluginmanager.register((Worker if hasattr(config, "workerinput") else Controller)(config))
