"""Runs a suite's items in worker processes, so that a crash, a ruined context or a hang loses only one item."""

import contextlib
import json
import multiprocessing
import os
import tempfile
import time
import traceback

ITEM_TIMEOUT_S = 90


def describe(error):
    return f"{type(error).__name__}: {error}".strip()[:400]


@contextlib.contextmanager
def noting_failure(record, system):
    """A system that fails loses only its own figures."""
    try:
        yield
    except Exception as error:
        record.setdefault("errors", {})[system] = describe(error)


def gather(options, ours, others):
    """Each maps a system to a function that gives its figures, by the suffix of their column."""
    skipped = others if options.quick else ["numba"] if options.no_peers else []
    record = {}
    for system, measure in (ours | {key: others[key] for key in others if key not in skipped}).items():
        with noting_failure(record, system):
            record |= {system + suffix: figure for suffix, figure in measure().items()}
    return record


def work(suite, items, options, results):
    for item in items:
        try:
            results.send(json.dumps(suite.measure(item, options)))
        except Exception as error:
            traceback.print_exc(limit=-3)
            results.send(json.dumps({"error": describe(error)}))
            return


def receive(results, deadline):
    if not results.poll(max(0, min(ITEM_TIMEOUT_S, deadline - time.monotonic()))):
        return {"error": "timed out"}
    try:
        return json.loads(results.recv())
    except EOFError:
        return {"error": "the worker died"}


def run_worker(suite, items, options, deadline):
    """Yields the records of `items`, up to the first that fails. The worker starts with empty caches."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
        os.environ.update(CUDAPY_CACHE_DIR=f"{caches}/cudapy", CUDA_CACHE_DISABLE="1")
        if options.quick or not suite.on_gpu:
            os.environ["CUDAPY_DEVICE"] = "cpu"
        else:
            os.environ["CUDAPY_DEVICE"] = "gpu"
        worker = context.Process(target=work, args=(suite, items, options, writer))
        worker.start()
        writer.close()
        try:
            for item in items:
                record = receive(reader, deadline)
                yield item, record
                if "error" in record:
                    return
        finally:
            worker.kill()
            worker.join()


def run_suite(suite, options, deadline):
    """The record of each item, by name."""
    records = {}
    items = [item for item in suite.items if not options.kernels or item in options.kernels]
    while len(records) < len(items):
        remaining = items[len(records) :]
        if time.monotonic() >= deadline:
            return records | {item: {"error": "not run: out of time"} for item in remaining}
        records.update(run_worker(suite, remaining[:1] if suite.fresh_process else remaining, options, deadline))
    return records
