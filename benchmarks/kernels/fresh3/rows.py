"""A thread for each row or column."""

import math

import numpy as np
import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import folds
from kernels.expert.setup import Job, case


@case((96, 600000), (3, 700))
def chain_moments(t, chains, length):
    def kernel(draws, means, variances):  # of Markov chains, for the Gelman-Rubin statistic: few long rows
        chain = cuda.grid(1)
        chains, n = draws.shape
        if chain < chains:
            total = 0.0
            for i in range(n):
                total += draws[chain, i]
            means[chain] = total / n
            spread = 0.0
            for i in range(n):
                spread += (draws[chain, i] - means[chain]) ** 2
            variances[chain] = spread / (n - 1)

    draws = t.randn(chains, length, dtype=torch.float64).add_(1)
    arrays = draws, t.out(chains, dtype=torch.float64), t.out(chains, dtype=torch.float64)
    experts = {"var_mean": lambda: torch.var_mean(draws, 1)[::-1]}
    return Job(kernel, arrays, (chains,), 4 * draws.numel(), experts, tolerance=1e-10)


@case((30000, 200000, 100, 60), (13, 40, 10, 6))
def document_vectors(t, documents, words, width, longest):
    def kernel(offsets, tokens, embedding, vectors):  # the mean of each document's words
        dim, doc = cuda.grid(2)
        if doc < len(vectors) and dim < vectors.shape[1]:
            text = tokens[offsets[doc] : offsets[doc + 1]]
            total = float32(0)
            for word in text:
                total += embedding[word, dim]
            vectors[doc, dim] = total / len(text)

    offsets = F.pad((1 + t.ints(longest, documents)).cumsum(0), (1, 0))
    tokens, embedding, vectors = t.ints(words, int(offsets[-1])), t.randn(words, width), t.out(documents, width)
    return Job(
        kernel,
        (offsets, tokens, embedding, vectors),
        (width, documents),
        len(tokens) * width,
        {"embedding_bag": lambda: F.embedding_bag(tokens, embedding, offsets, mode="mean", include_last_offset=True)},
    )


@case((36, 1830), (20, 6))
def cloud_free_mean(t, dates, side):
    def kernel(scenes, composite):  # of satellite images, where a cloud is a NaN
        row, col = cuda.grid(2)
        if row < composite.shape[0] and col < composite.shape[1]:
            total, clear = float32(0), 0
            for value in scenes[:, row, col]:
                if math.isnan(value):
                    continue
                total += value
                clear += 1
            composite[row, col] = total / clear if clear else float32(0)

    scenes, composite = t.rand(dates, side, side), t.out(side, side)
    scenes.masked_fill_(scenes > 0.7, torch.nan)
    wide = folds.columns(scenes, composite, "if (e == e) { s[0] += e; s[1] += 1; }", "s[0] / fmaxf(s[1], 1)")
    experts = {"nanmean": lambda: scenes.nanmean(0).nan_to_num_(), "hand": wide}
    return Job(kernel, (scenes, composite), (side, side), 2 * scenes.numel(), experts)


@case((40000, 2560), (9, 40))
def rms_norm(t, tokens, width):
    def kernel(hidden, gain, out):  # in float16
        token = cuda.grid(1)
        if token < len(hidden):
            scale = (sum(h * h for h in hidden[token]) / len(gain) + 1e-6) ** -0.5
            for k, (h, g) in enumerate(zip(hidden[token], gain)):  # noqa: B905
                out[token, k] = h * scale * g

    hidden, gain = t.randn(tokens, width, dtype=torch.float16), t.randn(width, dtype=torch.float16)
    return Job(
        kernel,
        (hidden, gain, t.out(tokens, width, dtype=torch.float16)),
        (tokens,),
        4 * hidden.numel(),
        {"rms_norm": lambda: F.rms_norm(hidden, (width,), gain, 1e-6)},
        tolerance=2e-3,
        in_numba=False,
    )


@case((120000, 1048), (12, 140))
def supernova_likelihood(t, walkers, supernovae):
    def kernel(predicted, observed, sigma, log_likelihood):
        w = cuda.grid(1)
        if w < predicted.shape[0]:
            log_likelihood[w] = 0
            for k in range(observed.shape[0]):
                pull = (observed[k] - predicted[w, k]) / sigma[k]
                log_likelihood[w] -= 0.5 * pull**2

    predicted, data, log_likelihood = t.randn(walkers, supernovae), t.rand(2, supernovae) + 0.5, t.out(walkers)
    observed, sigma = data
    body = (
        "float s = 0; QUADS { float y[4], error[4]; get4(y, other + 4 * lane + 128 * i);"
        "get4(error, other + N + 4 * lane + 128 * i);"
        "EACH(q, 4) { float pull = (y[q] - v[i][q]) / error[q]; s += pull * pull; } }"
        "SUM(s); if (lane == 0) out[row] = -0.5f * s"
    )
    return Job(
        kernel,
        (predicted, observed, sigma, log_likelihood),
        (walkers,),
        5 * predicted.numel(),
        {
            "mv": lambda: (observed - predicted).square_() @ (-0.5 / sigma**2),
            "hand": folds.rows(predicted, data, log_likelihood, body),
        },
    )


@case((100000, 400), (8, 44))
def gyration_radius(t, frames, beads):
    def kernel(trajectory, radius):  # of a polymer, in each frame of a simulation
        frame = cuda.grid(1)
        if frame < len(trajectory):
            xyz = trajectory[frame]
            spread = 0.0
            for axis in range(3):
                centre = np.mean(xyz[:, axis])
                for bead in range(len(xyz)):
                    spread += (xyz[bead, axis] - centre) ** 2
            radius[frame] = np.sqrt(spread / len(xyz))

    trajectory, radius = t.randn(frames, beads, 3), t.out(frames)
    body = (
        "float s = 0, c[3] = {}; ITEMS(s += e * e; EACH(axis, 3) if (k % 3 == axis) c[axis] += e);"
        "SUM(s); EACH(axis, 3) { SUM(c[axis]); s -= c[axis] * c[axis] / (N / 3); }"
        "if (lane == 0) out[row] = sqrtf(s / (N / 3))"
    )
    return Job(
        kernel,
        (trajectory, radius),
        (frames,),
        4 * trajectory.numel(),
        {
            "var": lambda: trajectory.var(1, correction=0).sum(1).sqrt_(),
            "hand": folds.rows(trajectory, trajectory, radius, body),
        },
        in_numba=False,
    )
