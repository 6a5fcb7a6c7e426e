"""Seconds for a whole process that imports, launches once and reads the result, with a warm cache."""

import subprocess
import sys

from harness import host


def run(system):
    script = host.ROOT / f"programs/first_result_{system}.py"
    return subprocess.run([sys.executable, script], check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(name, options):
    systems = ["cudapy"] if options.quick else ["cudapy", "cupy", "floor"]
    times = host.median_seconds(
        *(lambda system=system: run(system) for system in systems), rounds=1 if options.quick else 5
    )
    record = {f"{system}_s": time for system, time in zip(systems, times, strict=True)}
    return record | {"nvrtc_loaded": int(run("cudapy"))}
