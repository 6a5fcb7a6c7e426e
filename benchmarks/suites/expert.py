"""Milliseconds for a plain kernel in cudapy, with its checks on, beside the best expert's version of the same job."""

import gc
from concurrent.futures import ThreadPoolExecutor

from harness.workers import noting_failure
from kernels.jobs import VERSIONS, build


def quickest(runs):
    return min(runs.items(), key=lambda item: item[1].ms, default=(None, None))


def run_versions(trial, versions, notes):
    """The run of each version that works. The default compiles alone, for its first call's time; the rest at once."""
    runs = {}
    if "cudapy" in versions:
        with noting_failure(notes, "cudapy"):
            runs["cudapy"] = trial.run(versions["cudapy"].launch)
    with ThreadPoolExecutor() as pool:
        builds = {column: pool.submit(version.build) for column, version in versions.items() if column != "cudapy"}
    for column, built in builds.items():
        with noting_failure(notes, column):
            built.result()
            runs[column] = trial.run(versions[column].launch)
    return runs


def tune_versions(trial, versions, runs, notes):
    """Must follow all the untuned runs: versions with the same text would take each other's winners from the cache."""
    figures = {}
    for column, untuned in runs.items():
        with noting_failure(notes, f"{column}_tuned"):
            table, seconds = versions[column].tune()
            notes.setdefault("tuning", {})[column] = [row._asdict() for row in table]
            changed = table and not table[0].kept
            figures[f"{column}_tuned"] = (trial.run(versions[column].launch) if changed else untuned).ms
            figures[f"{column}_tune_s"] = seconds
    return figures


def compare(job, options):
    import cudapy as cp
    from harness import trials

    cp.clear_cache()  # It is the worker's own. An earlier case may have left code, or a winner, that fits this one.
    trial, notes = trials.Trial(job), {}
    experts, peers = {}, {}
    for name, call in (job.experts | ({} if options.quick else job.gpu_experts)).items():
        with noting_failure(notes, name):
            experts[name] = trial.run(call, expert=True)
    chosen = (version for name, version in VERSIONS.items() if name in options.options)
    versions = {column: trials.Version(job, **settings) for column, settings in chosen}
    ours = run_versions(trial, versions, notes)
    tuned = tune_versions(trial, versions, ours, notes) if options.tune else {}
    if job.in_numba and not (options.quick or options.no_peers):
        with noting_failure(notes, "numba"):
            kernel = trials.numba_function(job.kernel)
            for block in trials.BLOCKS[len(job.threads)]:
                peers[block] = trial.run(trials.numba_call(kernel, job, block))

    winner, expert = quickest(experts)
    runs = ours | {"expert": expert, "numba": quickest(peers)[1]}
    record = {system: run.ms for system, run in runs.items() if run}
    if expert:
        record |= {f"{column}/expert": run.ms / expert.ms for column, run in ours.items()}
    if "cudapy" in ours:
        record["first_ms"] = ours["cudapy"].first_ms
    if expert:
        record["winner"] = winner
        tuned |= {f"{key}/expert": ms / expert.ms for key, ms in tuned.items() if key.endswith("_tuned")}
    if waiting := [system for system, run in runs.items() if run and run.host_bound]:
        record["host_bound"] = ", ".join(waiting)
    return record | tuned | notes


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
