"""Milliseconds for a plain kernel in cudapy, with its checks on, beside the best expert's version of the same job."""

import gc

from harness.workers import noting_failure
from kernels.jobs import build


def quickest(runs):
    return min(runs.items(), key=lambda item: item[1].ms, default=(None, None))


def compare(job, options):
    from harness import trials

    trial, notes = trials.Trial(job), {}
    experts, ours, peers = {}, {}, {}
    for name, call in (job.experts | ({} if options.quick else job.gpu_experts)).items():
        with noting_failure(notes, name):
            experts[name] = trial.run(call, expert=True)
    with noting_failure(notes, "cudapy"):
        ours["cudapy"] = trial.run(trials.cudapy_call(job))
    if not (options.quick or options.no_peers):
        with noting_failure(notes, "numba"):
            kernel = trials.numba_function(job.kernel)
            for block in trials.BLOCKS[len(job.threads)]:
                peers[block] = trial.run(trials.numba_call(kernel, job, block))

    winner, expert = quickest(experts)
    runs = {"cudapy": ours.get("cudapy"), "expert": expert, "numba": quickest(peers)[1]}
    record = {system: run.ms for system, run in runs.items() if run}
    if ours and expert:
        record["cudapy/expert"] = record["cudapy"] / record["expert"]
    if ours:
        record["first_ms"] = ours["cudapy"].first_ms
    if expert:
        record["winner"] = winner
    if waiting := [system for system, run in runs.items() if run and run.host_bound]:
        record["host_bound"] = ", ".join(waiting)
    return record | notes


def limits(job, record):
    """How near the machine's limits the job is: its least bytes at the rate of a copy, and our arithmetic."""
    from harness import gpu

    figures = {"floor": job.tensors.least_bytes(job) / gpu.copy_bytes_per_ms()}
    return figures | ({"tflops": job.flops / record["cudapy"] / 1e9} if job.flops and "cudapy" in record else {})


def measure(name, options):
    if options.quick:
        return compare(build(name, "cpu", tiny=True), options)
    import torch

    if torch.cuda.memory_allocated() > 2**30:
        gc.collect()
    torch.cuda.empty_cache()
    job = build(name)
    record = compare(job, options)
    try:
        torch.cuda.synchronize()
    except RuntimeError:  # A bad address ruins the context for good. An `error` hands the rest to a new worker.
        return record | {"error": "the CUDA context is lost"}
    with noting_failure(record, "floor"):
        record |= limits(job, record)
    return record
