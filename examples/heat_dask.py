"""Heat spreading over a plate that is cut into chunks, on a Dask cluster with one worker to a GPU.

    python heat_dask.py                       # a cluster on this machine
    python heat_dask.py tcp://scheduler:8786  # one that is running; start each worker with its own CUDAPY_DEVICE=gpu:N

It draws the plate, before and after, in heat.png.
The workers need cudapy, but not this file: the kernel travels to them as a pickle.
"""

import argparse
import contextlib
import logging
import sys

import dask
import dask.array as da
import numpy as np
from distributed import Client, Nanny, Scheduler, SpecCluster, as_completed, futures_of
from matplotlib.figure import Figure
from scipy import ndimage

import cudapy as cp

RATE = 0.2
STEPS_PER_ROUND = 4  # Also the depth of the halo, since each step spoils one more ring of it.


@cp.kernel
def diffuse(old, new):
    rows, columns = old.shape
    up, down = old[max(idy - 1, 0), idx], old[min(idy + 1, rows - 1), idx]
    left, right = old[idy, max(idx - 1, 0)], old[idy, min(idx + 1, columns - 1)]
    new[idy, idx] = old[idy, idx] + RATE * (up + down + left + right - 4 * old[idy, idx])


def advance(chunk):
    old, new = cp.CudaArray(chunk), cp.CudaArray.allocate(chunk.shape, chunk.dtype)
    for _ in range(STEPS_PER_ROUND):
        diffuse(chunk.shape[1], chunk.shape[0])(old, new)
        old, new = new, old
    return old.toHost()


def simulate(plate, rounds, chunk):
    """A Dask array of the plate after that many rounds. No heat crosses its edges."""
    heat = da.from_array(plate, chunks=chunk)
    for _ in range(rounds):
        heat = heat.map_overlap(advance, depth=STEPS_PER_ROUND, boundary="none", meta=plate[:0, :0])
    return heat


def reference(plate, rounds):
    for _ in range(rounds * STEPS_PER_ROUND):
        plate = plate + RATE * ndimage.laplace(plate, mode="nearest")
    return plate


def local_cluster(workers=None):
    """On loopback. By default, one worker for each GPU, or two on the CPU device."""
    on_gpu = cp.current_device() != "cpu"
    devices = [f"gpu:{number}" for number in range(len(cp.cuda.gpus))] if on_gpu else ["cpu", "cpu"]
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    specs = {}
    for number in range(workers or len(devices)):
        settings = {
            "nthreads": 1,
            "silence_logs": logging.WARNING,
            "env": {"CUDAPY_DEVICE": devices[number % len(devices)]},
        }
        specs[number] = {"cls": Nanny, "options": local | settings}
    scheduler = {"cls": Scheduler, "options": local | {"port": 0}}
    return SpecCluster(workers=specs, scheduler=scheduler, silence_logs=logging.WARNING)


def compute_with_progress(heat):
    heat = heat.persist()
    chunks = futures_of(heat)
    for done, _ in enumerate(as_completed(chunks), 1):
        print(f"\rchunk {done} of {len(chunks)}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return heat.compute()


def load(path):
    plate = np.loadtxt(path, delimiter=",", ndmin=2, encoding="utf-8-sig")
    if min(plate.shape) < STEPS_PER_ROUND or not np.isfinite(plate).all():
        raise ValueError(f"it needs at least {STEPS_PER_ROUND} rows and columns, all finite")
    return plate


def draw(before, after):
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, title, plate in zip(figure.subplots(1, 2), ["before", "after"], [before, after], strict=True):
        axes.set_title(title)
        image = axes.imshow(plate, cmap="inferno", vmin=before.min(), vmax=before.max(), interpolation="nearest")
    figure.colorbar(image, label="temperature")
    figure.savefig("heat.png")
    print("wrote heat.png", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address", nargs="?", help="of a scheduler")
    parser.add_argument("--file", help="the plate's first temperatures: a CSV file of a grid")
    parser.add_argument("--size", type=int, default=2048, help="the side of a random plate, without a file")
    parser.add_argument("--rounds", type=int, default=5, help=f"of {STEPS_PER_ROUND} steps each")
    options = parser.parse_args()
    if options.address and ":" not in options.address:
        parser.error(f"{options.address} is not an address such as tcp://scheduler:8786; a file goes after --file")
    if options.size < STEPS_PER_ROUND or options.rounds < 1:
        parser.error(f"--size must be at least {STEPS_PER_ROUND}, and --rounds at least 1")
    try:
        plate = load(options.file) if options.file else np.random.default_rng(0).random((options.size, options.size))
    except (OSError, ValueError) as error:
        parser.error(f"cannot use {options.file} as a CSV file of numbers with no header: {error}")

    # The plate travels in the graph on purpose: from there, the scheduler can replace what a dead worker held.
    dask.config.set({"distributed.admin.large-graph-warning-threshold": 2 * plate.nbytes + 10**7})
    with contextlib.nullcontext(options.address) if options.address else local_cluster() as cluster:
        with Client(cluster) as client:
            result = compute_with_progress(simulate(plate, options.rounds, -(-max(plate.shape) // 4)))
            devices = sorted(client.run(cp.current_device).values())
    np.testing.assert_allclose(result, reference(plate, options.rounds), atol=1e-12 * abs(plate).max())
    draw(plate, result)
    print(f"{options.rounds * STEPS_PER_ROUND} steps are correct, by workers on {', '.join(devices)}")


if __name__ == "__main__":
    main()
