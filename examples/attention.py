"""Attention on float16 as three plain kernels, checked against NumPy, and timed beside PyTorch if that has a GPU.

`reorder=True` lets the compiler add in any order, so it can put the two products on a GPU's matrix units and share
each row of the softmax among many threads. PyTorch's fused call never stores the scores, which three kernels must.
"""

import importlib.util
import math

import numpy as np

import cudapy as cp

# Heads, tokens, and numbers for each token in a head.
GPU_SHAPE, CPU_SHAPE = (32, 2048, 64), (2, 96, 32)
TOLERANCE = {"rtol": 1e-2, "atol": 3e-3}  # The scores and the weights are rounded to float16.


@cp.kernel(reorder=True)
def compare_tokens(queries, keys, scale, scores):
    total = cp.float32(0)
    for d in range(queries.shape[2]):
        total += queries[idz, idy, d] * keys[idz, idx, d]
    scores[idz, idy, idx] = scale * total


@cp.kernel(reorder=True)
def softmax(scores, weights):
    top = scores[idx, 0]
    for j in range(1, scores.shape[1]):
        top = max(top, scores[idx, j])
    total = cp.float32(0)
    for j in range(scores.shape[1]):
        total += math.exp(scores[idx, j] - top)
    for j in range(scores.shape[1]):
        weights[idx, j] = math.exp(scores[idx, j] - top) / total


@cp.kernel(reorder=True)
def mix_values(weights, values, out):
    total = cp.float32(0)
    for j in range(values.shape[1]):
        total += weights[idz, idy, j] * values[idz, j, idx]
    out[idz, idy, idx] = total


def attend(queries, keys, values, scores, weights, out):
    heads, tokens, width = queries.shape
    compare_tokens(tokens, tokens, heads)(queries, keys, width**-0.5, scores)
    softmax(heads * tokens)(scores.reshape(-1, tokens), weights.reshape(-1, tokens))
    mix_values(width, tokens, heads)(weights, values, out)


def attend_in_numpy(queries, keys, values):
    """For one head."""
    scores = queries @ keys.T / math.sqrt(queries.shape[1])
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights @ values / weights.sum(axis=1, keepdims=True)


def time_pytorch(inputs, expected, device):
    import torch

    if not torch.cuda.is_available():
        return
    queries, keys, values = torch.from_numpy(inputs).to(device)[:, None]
    scale = queries.shape[-1] ** -0.5
    ways = {
        "three calls": lambda: torch.softmax((scale * queries) @ keys.mT, -1) @ values,
        "scaled_dot_product_attention": lambda: torch.nn.functional.scaled_dot_product_attention(queries, keys, values),
    }
    # cp.benchmark times cudapy's current stream, so PyTorch must work on that one too.
    stream = torch.cuda.Stream(device)
    torch.cuda.synchronize(device)
    with cp.Stream(stream), torch.cuda.stream(stream):
        for name, call in ways.items():
            np.testing.assert_allclose(call()[0].cpu().numpy(), expected, **TOLERANCE)
            print(f"PyTorch's {name}: {cp.benchmark(call).median_ms:.3f} ms")


def main():
    device = cp.current_device()
    heads, tokens, width = shape = CPU_SHAPE if device == "cpu" else GPU_SHAPE
    inputs = np.random.default_rng(0).standard_normal((3, *shape), np.float32).astype(np.float16)
    expected = np.stack([attend_in_numpy(*inputs[:, head].astype(np.float32)) for head in range(heads)])

    scores, weights = cp.zeros((2, heads, tokens, tokens), np.float16)
    arrays = *map(cp.CudaArray, inputs), scores, weights, cp.zeros(shape, np.float16)
    timing = cp.benchmark(lambda: attend(*arrays))
    np.testing.assert_allclose(arrays[-1].toHost(), expected, **TOLERANCE)
    print(f"attention with {heads} heads of {tokens} x {width} is correct")
    print(f"cudapy on {device}: {timing.median_ms:.3f} ms")
    if device != "cpu" and importlib.util.find_spec("torch"):
        time_pytorch(inputs, expected, device.replace("gpu", "cuda"))


if __name__ == "__main__":
    main()
