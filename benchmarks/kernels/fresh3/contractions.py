"""Loops that contract two arrays along an axis."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((16, 1500, 1408, 1024), (2, 9, 12, 16))
def ensemble_layer(t, members, atoms, outputs, inputs):
    def kernel(x, weight, bias, y):  # of several neural potentials at once, in bfloat16, with SiLU
        unit, atom, member = cuda.grid(3)
        if member < y.shape[0] and atom < y.shape[1] and unit < y.shape[2]:
            z = 0.0
            for k in range(x.shape[-1]):
                z += weight[member, unit, k] * x[member, atom, k]
            z += bias[member, unit]
            y[member, atom, unit] = z / (1 + math.exp(-z))

    brain = torch.bfloat16
    x, weight = t.randn(members, atoms, inputs, dtype=brain), t.randn(members, outputs, inputs, dtype=brain) / 32
    bias, y = t.randn(members, outputs, dtype=brain), t.out(members, atoms, outputs, dtype=brain)
    return Job(
        kernel,
        (x, weight, bias, y),
        (outputs, atoms, members),
        2 * inputs * y.numel(),
        {
            "baddbmm": lambda: F.silu(torch.baddbmm(bias[:, None], x, weight.mT), inplace=True),
            "bmm": lambda: F.silu(torch.bmm(x, weight.mT).add_(bias[:, None]), inplace=True),
        },
        tolerance=1e-2,
        in_numba=False,
    )


@case((1500 * 1000, 24, 48), (500, 3, 5))
def mixture_means(t, events, populations, markers):
    def kernel(membership, intensity, means):  # of a Gaussian mixture in cytometry: few outputs, and many events
        marker, k = cuda.grid(2)
        if k < means.shape[0] and marker < means.shape[1]:
            weighted = float32(0)
            weights = float32(0)
            for event in range(intensity.shape[0]):
                r = membership[event, k]
                weighted += r * intensity[event, marker]
                weights += r
            means[k, marker] = weighted / weights

    def split():
        shares = membership.view(500, -1, populations)
        return torch.bmm(shares.mT, intensity.view(500, -1, markers)).sum(0).div_(shares.sum(1).sum(0)[:, None])

    membership, intensity = t.rand(events, populations), t.randn(events, markers)
    means = t.out(populations, markers)
    return Job(
        kernel,
        (membership, intensity, means),
        (markers, populations),
        2 * events * means.numel(),
        {"mm": lambda: torch.mm(membership.T, intensity).div_(membership.sum(0)[:, None]), "split": split},
        tolerance=1e-3,
    )


@case((4096, 3072, 3072), (24, 16, 32))
def quantised_layer(t, tokens, outputs, inputs):
    def kernel(x, weight, scale, y):  # of int8 elements
        j, i = cuda.grid(2)
        if i < x.shape[0] and j < weight.shape[0]:
            acc = 0
            for k in range(weight.shape[1]):
                acc += x[i, k] * weight[j, k]
            y[i, j] = scale[j] * acc

    x, weight = ((t.ints(255, rows, inputs, dtype=torch.int16) - 127).to(torch.int8) for rows in (tokens, outputs))
    scale, y = t.rand(outputs), t.out(tokens, outputs)
    experts = {"int_mm": lambda: torch.mul(torch._int_mm(x, weight.T), scale, out=y)}
    return Job(kernel, (x, weight, scale, y), (outputs, tokens), 2 * inputs * y.numel(), experts)


@case((110000,), (3,))
def element_derivative(t, elements):
    def kernel(d, u, du):  # along the middle axis of each spectral element, of 8 x 8 x 8 points
        point, e = cuda.grid(2)
        n = d.shape[0]
        if e < u.shape[0] and point < n**3:
            i, j, k = point // (n * n), point // n % n, point % n
            slope = float32(0)
            for m in range(n):
                slope += d[j, m] * u[e, i, m, k]
            du[e, i, j, k] = slope

    d, u, du = t.randn(8, 8), t.randn(elements, 8, 8, 8), t.out(elements, 8, 8, 8)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN d, IN u, OUT du) {
  int at = (blockIdx.x * 128 + threadIdx.x) * 4;
  float s[4] = {}, v[4], w[8];
  EACH(h, 2) get4(w + 4 * h, d + (at & 56) + 4 * h);
  EACH(m, 8) { get4(v, u + (at & ~56) + 8 * m); EACH(q, 4) s[q] += w[m] * v[q]; }
  put4(du + at, s);
}""",
        (d, u, du),
        (elements,),
        (128,),
    )
    experts = {"einsum": lambda: torch.einsum("jm,eimk->eijk", d, u), "hand": wide}
    return Job(kernel, (d, u, du), (512, elements), 16 * u.numel(), experts)


@case((6000, 256), (30, 8))
def schur_update(t, n, panel):
    def kernel(a, done):  # of a blocked LU factorisation, within one matrix
        col, row = cuda.grid(2)
        row += done
        col += done
        if row < len(a) and col < len(a):
            entry = a[row, col]
            for p in range(done):
                entry -= a[row, p] * a[p, col]
            a[row, col] = entry

    def product():
        a[panel:, panel:].addmm_(a[panel:, :panel], a[:panel, panel:], alpha=-1)

    a, rest = t.updated(n, n, dtype=torch.float64), n - panel
    return Job(kernel, (a, panel), (rest, rest), 2 * rest * rest * panel, {"addmm": product}, tolerance=1e-12)


def dot(u, v):
    total = float32(0)
    for k in range(len(u)):
        total += u[k] * v[k]
    return total


@case((1200, 20000, 500), (9, 35, 20))
def spectral_match(t, measured, known, bins):
    def kernel(queries, library, score):  # the cosine between mass spectra
        entry, query = cuda.grid(2)
        if query < len(queries) and entry < len(library):
            u, v = queries[query], library[entry]
            score[query, entry] = dot(u, v) / math.sqrt(dot(u, u) * dot(v, v))

    queries, library, score = t.rand(measured, bins), t.rand(known, bins), t.out(measured, known)
    experts = {"mm": lambda: torch.mm(F.normalize(queries), F.normalize(library).T, out=score)}
    return Job(kernel, (queries, library, score), (known, measured), 2 * bins * score.numel(), experts)


@case((2000, 2500, 700), (7, 20, 30))
def periodogram(t, stars, frequencies, epochs):
    def kernel(time, magnitude, omega, power):  # of light curves that were measured at the same uneven times
        f, star = cuda.grid(2)
        if star < power.shape[0] and f < power.shape[1]:
            re = im = float32(0)
            for k in range(time.size):
                phase = omega[f] * time[k]
                re += magnitude[star, k] * math.cos(phase)
                im += magnitude[star, k] * math.sin(phase)
            power[star, f] = (re * re + im * im) / time.size

    def products():
        phase = torch.outer(time, omega)
        re, im = magnitude @ phase.cos(), magnitude @ phase.sin()
        return re.square_().addcmul_(im, im).div_(epochs)

    time, magnitude, omega = t.rand(epochs) * 30, t.randn(stars, epochs), t.rand(frequencies) * 6
    arrays = time, magnitude, omega, t.out(stars, frequencies)
    return Job(kernel, arrays, (frequencies, stars), 4 * stars * frequencies * epochs, {"mm": products}, tolerance=1e-3)
