"""The cost of compiling, each item in a new process with an empty cache."""

import cudapy as cp
from harness import host
from kernels.cases import PLAIN

SAXPY = """
# saxpy : void (float a, float* x, float* y)
def saxpy(a, x, y):
    if idx < len(y):
        y[idx] = a * x[idx] + y[idx]
"""


def first_call(item, options):
    """From cp.compile to the finished launch. Allocating the arguments has made the context."""
    case = PLAIN[item.removeprefix("small_")]
    if options.quick or item.startswith("small_"):
        case = case.shrunk()
    values = case.device_arguments()
    cp.synchronize()
    seconds = host.seconds(lambda: (case.launcher(cp.compile(case.function))(*values), cp.synchronize()))
    host.check_kernel(case.shrunk(), cp.compile(case.function))
    return {"ms": 1000 * seconds}


def long_kernel(statements):
    lines = ["# long : void (float* x, float* y)", "def long(x, y):", "    v0 = x[idx]"]
    for i in range(statements // 4):
        lines.append(f"    v{i + 1} = 0.5 * v{i} + x[idx + {i}]")
        lines.append(f"    if v{i + 1} > {i}:")
        lines.append(f"        v{i + 1} -= 1")
        lines.append(f"    y[idx] += v{i + 1}")
    return "\n".join(lines) + "\n"


def translation(item, options):
    """cudapy's own compiler, from source text to CUDA C++."""
    source = SAXPY if item == "saxpy" else long_kernel(int(item) // (20 if options.quick else 1))
    if item != "saxpy":
        cp.translate(SAXPY)  # Pages in the compiler's code, which does not grow with the kernel.
        host.restart_peak_memory()
    before_mb = host.memory_mb("VmHWM")
    first = host.seconds(lambda: cp.translate(source))
    peak_mb = host.memory_mb("VmHWM") - before_mb
    (later,) = host.median_seconds(lambda: cp.translate(source), rounds=1)
    return {"first_ms": first * 1000, "later_ms": later * 1000, "peak_mb": peak_mb}
