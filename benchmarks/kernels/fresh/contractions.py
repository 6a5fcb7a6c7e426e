"""Loops that contract two arrays along an axis."""

import math

import torch
import torch.nn.functional as F

from cudapy import complex64, cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((2048, 6000), (21, 50))
def kinship(t, people, markers):
    def kernel(genotypes, frequency, related):  # VanRaden's matrix, from counts of alleles
        a, b = cuda.grid(2)
        people, markers = genotypes.shape
        if a >= people or b >= people:
            return
        total = float32(0.0)
        for m in range(markers):
            expected = frequency[m] + frequency[m]
            total += (genotypes[a, m] - expected) * (genotypes[b, m] - expected)
        related[a, b] = total / markers

    def centred_product():
        centred = torch.sub(genotypes, frequency, alpha=2)
        return related.addmm_(centred, centred.T, beta=0, alpha=1 / markers)

    genotypes, frequency = t.ints(3, people, markers, dtype=torch.int8), t.rand(markers)
    related = t.out(people, people)
    flops = 2 * people * people * markers
    return Job(kernel, (genotypes, frequency, related), (people, people), flops, {"addmm": centred_product})


@case((10000, 1536), (45, 19))
def normal_equations(t, observations, terms):
    def kernel(design, weight, gram):  # of weighted least squares
        col, row = cuda.grid(2)
        if row < gram.shape[0] and col < gram.shape[1] and col <= row:
            acc = 0.0
            for obs in range(len(weight)):
                acc += design[obs, row] * weight[obs] * design[obs, col]
            gram[row, col] = acc
            gram[col, row] = acc

    def syrk():  # It leaves out the mirror image.
        import cupy
        import cupy.cublas

        scaled = design * weight.sqrt()[:, None]
        cupy.cublas.syrk("T", cupy.asarray(scaled), out=cupy.asarray(gram), alpha=1.0, lower=True)

    design, weight = t.randn(observations, terms, dtype=torch.float64), t.rand(observations).double()
    gram = t.out(terms, terms, dtype=torch.float64)
    return Job(
        kernel,
        (design, weight, gram),
        (terms, terms),
        observations * terms * (terms + 1),
        {"mm": lambda: torch.mm(design.T, design * weight[:, None], out=gram)},
        {"syrk": syrk},
        tolerance=1e-12,
        compared=torch.tril,
    )


def manhattan(u, v):
    distance = float32(0)
    for f in range(u.shape[0]):
        distance += abs(u[f] - v[f])
    return distance


@case((4096, 3072, 400), (128, 256, 16))
def laplacian_kernel(t, tests, trains, features):
    def kernel(test, train, gamma, similarity):
        j, i = cuda.grid(2)
        if i < len(test) and j < len(train):
            similarity[i, j] = math.exp(-gamma * manhattan(test[i], train[j]))

    test, train, similarity = t.randn(tests, features), t.randn(trains, features), t.out(tests, trains)
    gamma = 1 / features
    return Job(
        kernel,
        (test, train, gamma, similarity),
        (trains, tests),
        3 * tests * trains * features,
        {
            "cdist": lambda: torch.cdist(test, train, p=1).mul_(-gamma).exp_(),
            "hand": hand.product(test, train, similarity, True, "0", "s + fabsf(x - y)", f"expf(-{gamma}f * s)"),
        },
    )


@case((4096, 768), (128, 64))
def viterbi_step(t, reads, states):
    def kernel(previous, transition, emission, score, came_from):
        state = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
        read = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y
        if read < score.shape[0] and state < score.shape[1]:
            best = float32(-1e30)
            origin = -1
            for source in range(transition.shape[0]):
                candidate = previous[read, source] + transition[source, state]
                if candidate > best:
                    best = candidate
                    origin = source
            score[read, state] = best + emission[read, state]
            came_from[read, state] = origin

    def chunks():
        found = [(rows[:, :, None] + transition).max(1) for rows in previous.split(128)]
        return torch.cat([part.values for part in found]) + emission, torch.cat([part.indices for part in found])

    previous, transition, emission = t.randn(reads, states), t.randn(states, states), t.randn(reads, states)
    arrays = previous, transition, emission, t.out(reads, states), t.out(reads, states, dtype=torch.int32)
    tiled = hand.cuda_c(
        r"""
extern "C" __global__ void __launch_bounds__(256) expert(IN a, IN b, IN emission, OUT score, int* came_from) {
  __shared__ float4 a_tile[16][17], b_tile[16][16];
  int t = threadIdx.x, tx = t % 16, ty = t / 16, i0 = blockIdx.y * 64, j0 = blockIdx.x * 64, origin[4][4] = {};
  float best[4][4], x[4], y[4], next_a[4], next_b[4];
  EACH(i, 4) EACH(j, 4) best[i][j] = -HUGE_FLOAT;
  a += (i0 + t / 4) * N + t % 4 * 4;
  b += ty * N + j0 + tx * 4;
  get4(next_a, a); get4(next_b, b);
  _Pragma("unroll 1") for (int k0 = 0; k0 < N; k0 += 16) {
    EACH(q, 4) ((float*)a_tile[t % 4 * 4 + q])[t / 4] = next_a[q];
    put4((float*)&b_tile[ty][tx], next_b);
    __syncthreads();
    if (k0 + 16 < N) { get4(next_a, a + k0 + 16); get4(next_b, b + (k0 + 16) * N); }
    EACH(k, 16) {
      get4(x, (float*)&a_tile[k][ty]); get4(y, (float*)&b_tile[k][tx]);
      EACH(i, 4) EACH(j, 4) if (x[i] + y[j] > best[i][j]) { best[i][j] = x[i] + y[j]; origin[i][j] = k0 + k; }
    }
    __syncthreads();
  }
  EACH(i, 4) {
    int at = (i0 + ty * 4 + i) * N + j0 + tx * 4;
    get4(x, emission + at);
    EACH(j, 4) { x[j] += best[i][j]; came_from[at + j] = origin[i][j]; }
    put4(score + at, x);
  }
}""",
        arrays,
        (states // 64, reads // 64),
        (256,),
        N=states,
    )
    return Job(kernel, arrays, (states, reads), 2 * reads * states**2, {"chunks": chunks, "hand": tiled}, tolerance=0)


@case((10000, 1000, 1500), (37, 11, 23))
def scenario_profits(t, scenarios, portfolios, assets):
    def kernel(moves, holdings, profit):
        tid = cuda.grid(1)
        if tid < profit.size:
            scenario = tid // profit.shape[1]
            portfolio = tid % profit.shape[1]
            for asset in range(moves.shape[1]):
                profit[scenario, portfolio] += holdings[portfolio, asset] * moves[scenario, asset]

    moves, holdings, profit = t.randn(scenarios, assets), t.randn(portfolios, assets), t.updated(scenarios, portfolios)
    return Job(
        kernel,
        (moves, holdings, profit),
        (profit.numel(),),
        2 * profit.numel() * assets,
        {"addmm": lambda: profit.addmm_(moves, holdings.T)},
    )


@case((32, 256, 192, 2000), (3, 10, 7, 35))
def beamform(t, bands, beams, antennas, samples):
    def kernel(steering, voltage, formed):
        sample, beam, band = cuda.grid(3)
        n_bands, n_beams, n_samples = formed.shape
        if band < n_bands and beam < n_beams and sample < n_samples:
            field = complex64(0)
            for antenna in range(voltage.shape[1]):
                field += steering[band, antenna, beam].conjugate() * voltage[band, antenna, sample]
            formed[band, beam, sample] = field

    steering = t.randn(bands, antennas, beams, dtype=torch.complex64)
    voltage = t.randn(bands, antennas, samples, dtype=torch.complex64)
    formed = t.out(bands, beams, samples, dtype=torch.complex64)
    return Job(
        kernel,
        (steering, voltage, formed),
        (samples, beams, bands),
        8 * formed.numel() * antennas,
        {"bmm": lambda: torch.bmm(steering.mH, voltage, out=formed)},
    )


@case((16, 96, 128, 8000), (2, 3, 5, 40))
def dilated_convolution(t, clips, inputs, filters, length):
    def kernel(audio, weights, dilation, features):
        step, f, clip = cuda.grid(3)
        if clip >= features.shape[0] or f >= features.shape[1] or step >= features.shape[2]:
            return
        value = float32(0)
        for channel in range(weights.shape[1]):
            for tap in range(weights.shape[2]):
                value = value + weights[f, channel, tap] * audio[clip, channel, step + tap * dilation]
        features[clip, f, step] = value

    taps, dilation = 5, 4
    audio, weights = t.randn(clips, inputs, length + (taps - 1) * dilation), t.randn(filters, inputs, taps)
    features = t.out(clips, filters, length)
    flops = 2 * features.numel() * inputs * taps
    return Job(
        kernel,
        (audio, weights, dilation, features),
        (length, filters, clips),
        flops,
        {"conv1d": lambda: F.conv1d(audio, weights, dilation=dilation)},
        tolerance=1e-3,
    )
