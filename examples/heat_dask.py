"""Heat spreading over a plate that is cut into chunks, on a Dask cluster with one worker to a GPU.

    python heat_dask.py                       # a cluster on this machine
    python heat_dask.py tcp://scheduler:8786  # one that is running; start each worker with its own CUDAPY_DEVICE=gpu:N

The workers need cudapy, but not this file: the kernel travels to them as a pickle.
"""

import argparse
import contextlib

import dask.array as da
import numpy as np
from distributed import Client, Nanny, Scheduler, SpecCluster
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
        settings = {"nthreads": 1, "env": {"CUDAPY_DEVICE": devices[number % len(devices)]}}
        specs[number] = {"cls": Nanny, "options": local | settings}
    return SpecCluster(workers=specs, scheduler={"cls": Scheduler, "options": local | {"port": 0}})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address", nargs="?", help="of a scheduler")
    parser.add_argument("--size", type=int, default=2048, help="the side of the plate")
    parser.add_argument("--rounds", type=int, default=5, help=f"of {STEPS_PER_ROUND} steps each")
    options = parser.parse_args()

    plate = np.random.default_rng(0).random((options.size, options.size))
    with contextlib.nullcontext(options.address) if options.address else local_cluster() as cluster:
        with Client(cluster) as client:
            result = simulate(plate, options.rounds, -(-options.size // 4)).compute()
            devices = sorted(client.run(cp.current_device).values())
    np.testing.assert_allclose(result, reference(plate, options.rounds), rtol=1e-10)
    print(f"{options.rounds * STEPS_PER_ROUND} steps are correct, by workers on {', '.join(devices)}")


if __name__ == "__main__":
    main()
