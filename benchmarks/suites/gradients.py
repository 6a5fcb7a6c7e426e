"""Milliseconds for `cp.vjp` and for its pullback, beside PyTorch's backward pass over the same function.

`checkpoints` is the most memory that the gradient of a long simulation takes.
"""

import gc
from statistics import median

from harness import host

KERNELS = ["elementwise", "stencil", "bilinear", "springs", "column_product", "softmax", "matmul", "n_body"]
ITEMS = [*KERNELS, "checkpoints"]
TOLERANCE = 5e-3  # In float32, the positions in an image of 4096 pixels have only 11 bits left for their fractions.


def waiting_ms(torch, call):
    """For a call that waits for the GPU itself, so that the host's time counts too."""
    torch.cuda.synchronize()
    return 1000 * median(host.seconds(call) for _ in range(7))


def measure_checkpoints(size, stretches):
    """Of `stretches` squared steps. The peak is sampled at each launch of the backward pass."""
    from unittest import mock

    import numpy as np

    import cudapy as cp
    from cudapy import _core
    from kernels.gradients import wave_energy

    def sampled(*arguments, launch=_core.launch_step):
        samples.append(_core.memory_info(None)[2] - before)
        launch(*arguments)

    gc.collect()
    before = _core.memory_info(None)[2]
    line = np.linspace(-4, 4, size, dtype=np.float32)
    speed, start = cp.full((size, size), 0.5, np.float32), cp.CudaArray(np.exp(-(line**2) - line[:, None] ** 2))
    samples, found = [], []
    with mock.patch.object(_core, "launch_step", sampled):
        seconds = host.seconds(lambda: found.extend(cp.value_and_grad(wave_energy, (0, 1))(speed, start, stretches)))
    energy, (_, d_start) = found
    # The energy is a quadratic form of the start.
    host.require(abs(float((d_start * start).sum() / energy) - 2) < 0.02, "a wrong gradient of the simulation")
    return {"steps": stretches**2, "peak_gb": max(samples) / 1e9, "seconds": seconds}


def measure(name, options):
    if name == "checkpoints":
        return measure_checkpoints(*((16, 3) if options.quick else (1024, 100)))

    import torch

    import cudapy as cp
    from harness import trials
    from kernels.gradients import CASES

    case, device = CASES[name], "cpu" if options.quick else "cuda"
    torch.manual_seed(0)

    def uniform(*shape):
        return torch.rand(shape, device=device)

    tensors = case.make(torch, uniform, *(case.tiny if options.quick else case.size))
    arrays = [cp.asarray(tensor).copy() for tensor in tensors]
    leaves = [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]
    expected = case.in_torch(torch, *tensors)
    seed = uniform(*expected.shape) - 0.5
    own_seed = cp.asarray(seed).copy()

    def in_torch():
        return torch.autograd.grad(expected, leaves, seed, retain_graph=True)

    case.in_cudapy(*arrays)
    result, pullback = cp.vjp(case.in_cudapy, *arrays)
    ours = [result, *(gradient for gradient in pullback(own_seed) if gradient is not None)]
    for got, want in zip(ours, [expected.detach(), *in_torch()], strict=True):
        error = trials.relative_error(torch.from_dlpack(got), want)
        host.require(error < TOLERANCE, f"a result or gradient that differs from PyTorch's by {error:.2g}")
    if options.quick:
        return {"pullback": 1000 * host.seconds(lambda: pullback(own_seed)[0].toHost())}

    record = {
        "plain": trials.timing(lambda: case.in_cudapy(*arrays))[0],
        "vjp": waiting_ms(torch, lambda: cp.vjp(case.in_cudapy, *arrays)),
        "pullback": trials.timing(lambda: pullback(own_seed))[0],
        "torch": trials.timing(in_torch)[0],
    } | ({"warp": case.warp_ms} if case.warp_ms else {})
    return record | {
        f"pullback/{key}": record["pullback"] / record[key] for key in ("vjp", "torch", "warp") if key in record
    }
