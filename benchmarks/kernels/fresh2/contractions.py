"""Loops that contract two arrays along an axis."""

import numpy as np
import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((12, 160, 96, 128), (2, 9, 8, 16))
def segmentation_layer(t, tiles, side, inputs, outputs):
    def kernel(tile, weights, bias, features):  # of a U-Net in float16, with the channels last
        f, pixel, n = cuda.grid(3)
        count, height, width, depth = tile.shape
        if n >= count or pixel >= height * width or f >= len(bias):
            return
        y, x = pixel // width, pixel % width
        acc = float32(bias[f])
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if y + dy < 0 or y + dy >= height or x + dx < 0 or x + dx >= width:
                    continue
                for c in range(depth):
                    acc += float32(tile[n, y + dy, x + dx, c]) * float32(weights[f, dy + 1, dx + 1, c])
        features[n, y, x, f] = acc if acc > 0 else float32(0)

    half = torch.float16
    tile, weights = t.randn(tiles, side, side, inputs, dtype=half), t.randn(outputs, 3, 3, inputs, dtype=half)
    bias, features = t.randn(outputs, dtype=half), t.out(tiles, side, side, outputs, dtype=half)
    operands = tile.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2), bias
    return Job(
        kernel,
        (tile, weights, bias, features),
        (outputs, side * side, tiles),
        18 * inputs * features.numel(),
        {"conv2d": lambda: F.conv2d(*operands, padding=1).relu_().permute(0, 2, 3, 1)},
        {"fused": lambda: torch.cudnn_convolution_relu(*operands, (1, 1), (1, 1), (1, 1), 1).permute(0, 2, 3, 1)},
        tolerance=3e-3,
    )


@case((64, 40, 1000 * 1000), (5, 3, 1000))
def sensor_coupling(t, electrodes, references, samples):
    def kernel(eeg, reference, coupling):  # few outputs, and a long recording
        r, e = cuda.grid(2)
        if e < len(eeg) and r < len(reference):
            total = float32(0)
            for voltage, artefact in zip(eeg[e], reference[r]):  # noqa: B905
                total += voltage * artefact
            coupling[e, r] = total / eeg.shape[1]

    def split():
        ours, theirs = eeg.view(electrodes, 250, -1), reference.view(references, 250, -1)
        return torch.bmm(ours.permute(1, 0, 2), theirs.permute(1, 2, 0)).sum(0).div_(samples)

    eeg, reference = t.randn(electrodes, samples), t.randn(references, samples)
    coupling = t.out(electrodes, references)
    return Job(
        kernel,
        (eeg, reference, coupling),
        (references, electrodes),
        2 * coupling.numel() * samples,
        {"addmm": lambda: coupling.addmm_(eeg, reference.T, beta=0, alpha=1 / samples), "split": split},
        tolerance=1e-3,
    )


@case((30, 58), (3, 5))
def particle_ladder(t, occupied, virtual):
    def kernel(integrals, amplitudes, residual):  # of coupled-cluster theory
        ab, ij = cuda.grid(2)
        nocc, nvir = amplitudes.shape[0], amplitudes.shape[2]
        if ij < nocc * nocc and ab < nvir * nvir:
            i, j = ij // nocc, ij % nocc
            a, b = ab // nvir, ab % nvir
            term = 0.0
            for c in range(nvir):
                for d in range(nvir):
                    term += integrals[a, b, c, d] * amplitudes[i, j, c, d]
            residual[i, j, a, b] += 0.5 * term

    def product():
        residual.view(-1, pairs).addmm_(amplitudes.view(-1, pairs), integrals.view(pairs, pairs).T, alpha=0.5)

    shape, pairs = (occupied, occupied, virtual, virtual), virtual * virtual
    integrals, amplitudes = t.randn(*[virtual] * 4, dtype=torch.float64), t.randn(*shape, dtype=torch.float64)
    residual = t.updated(*shape, dtype=torch.float64)
    arrays, flops = (integrals, amplitudes, residual), 2 * residual.numel() * pairs
    return Job(kernel, arrays, (pairs, occupied**2), flops, {"addmm": product}, tolerance=1e-12)


@case((213, 320, 214, 548), (3, 12, 7, 9))
def legendre_transform(t, orders, latitudes, degrees, fields):
    def kernel(fourier, legendre, gauss, spectral):  # of a weather model, whose fields are stored by latitude
        field, n, m = cuda.grid(3)
        if m < spectral.shape[0] and n < spectral.shape[1] and field < spectral.shape[2]:
            spectral[m, n, field] = 0
            for lat in range(gauss.size):
                spectral[m, n, field] += gauss[lat] * legendre[m, n, lat] * fourier[lat, m, field]

    fourier, legendre = t.randn(latitudes, orders, fields), t.randn(orders, degrees, latitudes)
    gauss, spectral = t.rand(latitudes), t.out(orders, degrees, fields)
    return Job(
        kernel,
        (fourier, legendre, gauss, spectral),
        (fields, degrees, orders),
        2 * spectral.numel() * latitudes,
        {"bmm": lambda: torch.bmm(legendre * gauss, fourier.transpose(0, 1), out=spectral)},
    )


@case((2000, 8000), (270, 35))
def correlated_draws(t, sites, draws):
    def kernel(mean, cholesky, noise, field):  # of a Gaussian process; the factor is lower triangular
        draw, site = cuda.grid(2)
        if site < field.shape[0] and draw < field.shape[1]:
            value = mean[site]
            for k in range(site + 1):
                value += cholesky[site, k] * noise[k, draw]
            field[site, draw] = value

    def strips():  # They skip most of the zeros.
        for top in range(0, sites, 256):
            end = top + 256
            torch.addmm(mean[top:end, None], cholesky[top:end, :end], noise[:end], out=field[top:end])

    mean, cholesky, noise = t.randn(sites), t.randn(sites, sites).tril_(), t.randn(sites, draws)
    field = t.out(sites, draws)
    return Job(
        kernel,
        (mean, cholesky, noise, field),
        (draws, sites),
        sites * (sites + 1) * draws,
        {"addmm": lambda: torch.addmm(mean[:, None], cholesky, noise, out=field), "strips": strips},
    )


@case((2816, 704), (128, 16))
def bray_curtis(t, plots, species):
    def kernel(abundance, dissimilarity):  # between the plots of an ecological survey
        p, q = cuda.grid(2)
        if p < abundance.shape[0] and q < abundance.shape[0]:
            apart, together = np.float32(0), np.float32(0)
            for s in range(abundance.shape[1]):
                apart += abs(abundance[p][s] - abundance[q][s])
                together += abundance[p][s] + abundance[q][s]
            dissimilarity[p][q] = apart / together

    def scaled(distances):
        totals = abundance.sum(1)
        return distances.div_(totals[:, None] + totals)

    def tiled():
        manhattan()
        scaled(dissimilarity)

    abundance, dissimilarity = t.rand(plots, species), t.out(plots, plots)
    manhattan = hand.product(abundance, abundance, dissimilarity, True, "0", "s + fabsf(x - y)")
    return Job(
        kernel,
        (abundance, dissimilarity),
        (plots, plots),
        4 * plots * plots * species,
        {"cdist": lambda: scaled(torch.cdist(abundance, abundance, p=1)), "hand": tiled},
    )


@case((2049, 24000, 40), (17, 40, 5))
def spectrogram_fit(t, bins, frames, notes):
    def kernel(spectrogram, templates, activations, ratio):  # a step of non-negative matrix factorisation
        frame, freq = cuda.grid(2)
        if freq >= ratio.shape[0]:
            return
        if frame >= ratio.shape[1]:
            return
        model = float32(1e-6)
        note = 0
        while note < len(activations):
            model += templates[freq, note] * activations[note, frame]
            note += 1
        ratio[freq, frame] = spectrogram[freq, frame] / model

    def product():
        torch.div(spectrogram, torch.addmm(floor, templates, activations, out=ratio), out=ratio)

    spectrogram, templates, activations = t.rand(bins, frames), t.rand(bins, notes), t.rand(notes, frames)
    ratio, floor = t.out(bins, frames), torch.full((frames,), 1e-6, device=t.device)
    arrays = spectrogram, templates, activations, ratio
    return Job(kernel, arrays, (frames, bins), 2 * ratio.numel() * notes, {"addmm": product})
