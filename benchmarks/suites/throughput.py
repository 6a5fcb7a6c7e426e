"""Milliseconds for one launch of each kernel on each system, and the memory floor."""

import numpy as np

import cudapy as cp
from harness import host
from harness.workers import noting_failure
from kernels.cases import GROUPS

PEERS = {"design": ["numba", "numba_f32", "cupyx"], "cooperative": ["numba"]}


def check_on_cpu(case):
    kernel = cp.compile(case.function)
    host.check_kernel(case, kernel)
    arrays = case.device_arguments()
    return {"cudapy": 1000 * host.seconds(lambda: (case.launcher(kernel)(*arrays), cp.synchronize()))}


def check_cuda_c(case):
    """At a small size against NumPy. At full size, CUDA C is then the reference for the others."""
    import cupy

    from harness import systems

    def run(values):
        values = [cupy.asarray(value) if isinstance(value, np.ndarray) else value for value in values]
        block = case.blocks[0]
        systems.c_kernel(case)(case.grid(block), block, systems.c_arguments(case, values))
        return [value.get() if isinstance(value, cupy.ndarray) else value for value in values]

    host.check_against_numpy(case, run)


def check_and_time(system, case, data):
    from harness import gpu, systems

    return gpu.time_ms(systems.checked_launches(system, case, data))


def measure(group, name, options):
    case = GROUPS[group][name]
    if options.quick:
        return check_on_cpu(case.shrunk())
    from harness import gpu

    check_cuda_c(case.shrunk())
    data = gpu.Data(case)
    record = {"floor": case.traffic_bytes / gpu.copy_bytes_per_ms(), "blocks": {}}
    record["cuda_c"], record["blocks"]["cuda_c"] = check_and_time("cuda_c", case, data)
    ours = ["cudapy", "unchecked"] if group == "cooperative" else ["cudapy"]
    ours += ["by_update"] if case.by_update else []
    for system in ours + ([] if options.no_peers else PEERS.get(group, [])):
        with noting_failure(record, system):
            record[system], record["blocks"][system] = check_and_time(system, case, data)
        gpu.synchronize()  # Raises if the context is ruined, so that the next item gets a new process.
    if "cudapy" in record:
        record |= {
            "cudapy/floor": record["cudapy"] / record["floor"],
            "cuda_c/cudapy": record["cuda_c"] / record["cudapy"],
        }
    return record
