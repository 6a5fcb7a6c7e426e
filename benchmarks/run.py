"""Runs the benchmarks, prints them beside their targets, and exits with 1 if any failed or gave a wrong result."""

import argparse
import importlib.metadata
import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness.tables import failures_of, suite_table
from harness.targets import target_table
from harness.workers import describe, run_suite
from kernels.cases import GROUPS
from kernels.jobs import VERSIONS
from suites import SUITES


def parse_options():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=names, default=list(SUITES), help=f"in order, from {','.join(SUITES)}")
    parser.add_argument("--kernels", type=names, default=[], help="only these items of each suite")
    parser.add_argument("--no-peers", action="store_true", help="time only cudapy, CUDA C and the experts")
    parser.add_argument(
        "--options", type=names, default=list(VERSIONS), help=f"the versions beside experts, from {','.join(VERSIONS)}"
    )
    parser.add_argument("--tune", action="store_true", help="also time each of those versions after kernel.tune")
    parser.add_argument("--quick", action="store_true", help="check cudapy alone, at tiny sizes, on the CPU device")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop and report after this long")
    parser.add_argument("--json", type=Path, help="write the results here, after each suite")
    parser.add_argument("--dump", type=Path, help="only write each kernel's report, CUDA and PTX here; needs no GPU")
    options = parser.parse_args()
    items = {item for suite in SUITES.values() for item in suite.items}
    if unknown := (set(options.suites) - set(SUITES)) | (set(options.kernels) - items):
        parser.error(f"no such suite or kernel: {', '.join(sorted(unknown))}")
    if unknown := set(options.options) - set(VERSIONS):
        parser.error(f"no such version: {', '.join(sorted(unknown))}; --options takes {','.join(VERSIONS)}")
    return options


def describe_machine():
    machine = {"cores": len(os.sched_getaffinity(0)), "python": sys.version.split()[0]}
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        machine["gpu"] = subprocess.run(query, capture_output=True, text=True).stdout.strip()
    for package in ("cudapy", "numpy", "torch", "numba-cuda", "cupy-cuda12x", "cupy-cuda13x"):
        for found in importlib.metadata.distributions(name=package):
            machine.setdefault(package, found.version)
    return machine


def dump(options):
    options.dump.mkdir(parents=True, exist_ok=True)
    failed = False
    for group in filter(GROUPS.__contains__, options.suites):
        for name, case in GROUPS[group].items():
            if options.kernels and name not in options.kernels:
                continue
            try:
                inspection = case.inspect()
                for suffix, text in {"txt": inspection.report, "cu": inspection.cuda, "ptx": inspection.ptx}.items():
                    (options.dump / f"{group}-{name}.{suffix}").write_text(str(text))
                print(f"== {group} {name}\n{inspection.report}")
            except Exception as error:
                print(f"== {group} {name}\nFAILED {describe(error)}")
                failed = True
    return failed


def measure(options):
    deadline = time.monotonic() + options.seconds
    results = {}
    document = {"machine": describe_machine(), "quick": options.quick, "suites": results}
    print(document["machine"], flush=True)
    for name in options.suites:
        start, suite = time.monotonic(), SUITES[name]
        if suite.needs and not importlib.util.find_spec(suite.needs):
            print(f"\n{name}: skipped, because {suite.needs} is not installed", flush=True)
        elif records := run_suite(suite, options, deadline):
            results[name] = records
            print(f"\n{suite_table(name, records)}\n(took {time.monotonic() - start:.0f} s)", flush=True)
            if options.json:
                options.json.write_text(json.dumps(document, indent=1) + "\n")
    if not options.quick:
        print(f"\n{target_table(results)}")
    return any(any(failures_of(records)) for records in results.values())


if __name__ == "__main__":
    chosen = parse_options()
    sys.exit(dump(chosen) if chosen.dump else measure(chosen))
