"""A thread for each row or column."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import folds
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((72, 720000), (3, 4500))
def active_power(t, feeders, samples):
    def kernel(volts, amps, watts):  # of a substation's feeders: few long rows
        feeder = cuda.grid(1)
        if feeder < volts.shape[0]:
            energy = float32(0)
            for k in range(volts.shape[1]):
                energy += volts[feeder, k] * amps[feeder, k]
            watts[feeder] = energy / volts.shape[1]

    def in_pieces():
        piece_sums()
        return parts.sum(1)

    assert samples % 4 == 0
    volts, amps, watts = t.randn(feeders, samples), t.randn(feeders, samples), t.out(feeders)
    pieces = -(-samples // 4096)
    parts = volts.new_empty(feeders, 4 * pieces)
    piece_sums = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN volts, IN amps, OUT parts) {  // Each warp sums a part of 4096 samples.
  float s = 0;
  EACH(i, 8) {
    int k = blockIdx.x * 4096 + 512 * i + 4 * threadIdx.x;
    float v[4] = {}, a[4] = {};
    if (k < N) { get4(v, volts + blockIdx.y * N + k); get4(a, amps + blockIdx.y * N + k); }
    EACH(q, 4) s += v[q] * a[q];
  }
  EACH(q, 5) s += __shfl_xor_sync(~0u, s, 1 << q);
  if (threadIdx.x % 32 == 0) parts[(blockIdx.y * gridDim.x + blockIdx.x) * 4 + threadIdx.x / 32] = s / N;
}""",
        (volts, amps, parts),
        (pieces, feeders),
        (128,),
        N=samples,
    )
    experts = {"vecdot": lambda: torch.linalg.vecdot(volts, amps) / samples, "hand": in_pieces}
    return Job(kernel, (volts, amps, watts), (feeders,), 2 * volts.numel(), experts, tolerance=1e-3)


@case((110000, 1025), (9, 65))
def spectral_bandwidth(t, frames, bins):
    def kernel(magnitude, hertz, centroid, bandwidth):  # of each frame of a piece of music
        frame = cuda.grid(1)
        if frame >= magnitude.shape[0]:
            return
        spectrum = magnitude[frame]
        total = moment = spread = float32(0)
        for k in range(len(hertz)):
            total += spectrum[k]
            moment += hertz[k] * spectrum[k]
        centre = moment / total
        for k in range(len(hertz)):
            spread += spectrum[k] * (hertz[k] - centre) ** 2
        centroid[frame] = centre
        bandwidth[frame] = math.sqrt(spread / total)

    def moments():
        total, first, second = (magnitude @ torch.linalg.vander(hertz, N=3)).T
        centre = first / total
        return centre, (second / total - centre * centre).sqrt_()

    magnitude, hertz = t.rand(frames, bins), torch.linspace(0, 11025, bins, device=t.device)
    arrays = magnitude, hertz, t.out(frames), t.out(frames)
    body = """
  float v[STEPS], total = 0, centre = 0, spread = 0;
  ITEMS(v[i] = magnitude[row * N + k]);
  ITEMS(total += v[i]; centre += hertz[k] * v[i]);
  SUM(total); SUM(centre);
  centre /= total;
  ITEMS(float d = hertz[k] - centre; spread += v[i] * d * d);
  SUM(spread);
  if (lane == 0) { centroid[row] = centre; bandwidth[row] = sqrtf(spread / total); }"""
    warps = folds.any_rows("IN magnitude, IN hertz, OUT centroid, OUT bandwidth", arrays, frames, bins, body)
    return Job(kernel, arrays, (frames,), 7 * magnitude.numel(), {"mm": moments, "hand": warps})


@case((50000, 721), (10, 45))
def closest_approach(t, objects, steps):
    def kernel(debris, station, miss, when):  # of each piece of debris to a space station
        piece = cuda.grid(1)
        if piece < debris.shape[0]:
            nearest, at = float32(math.inf), 0
            for step in range(debris.shape[1]):
                dx = debris[piece, step, 0] - station[step, 0]
                dy = debris[piece, step, 1] - station[step, 1]
                dz = debris[piece, step, 2] - station[step, 2]
                distance = math.sqrt(dx * dx + dy * dy + dz * dz)
                if distance < nearest:
                    nearest = distance
                    at = step
            miss[piece] = nearest
            when[piece] = at

    debris, station = t.randn(objects, steps, 3), t.randn(steps, 3)
    arrays = debris, station, t.out(objects), t.out(objects, dtype=torch.int32)
    body = """
  float mine = HUGE_FLOAT;
  int at = 0;
  ITEMS(float r2 = 0;
        EACH(q, 3) { float d = debris[(row * N + k) * 3 + q] - station[3 * k + q]; r2 += d * d; }
        if (r2 < mine) { mine = r2; at = k; });
  float least = mine;
  MIN(least);
  if (mine != least) at = N;
  MIN(at);
  if (lane == 0) { miss[row] = sqrtf(least); when[row] = at; }"""
    experts = {
        "norm": lambda: torch.linalg.vector_norm(debris - station, dim=2).min(1),
        "hand": folds.any_rows("IN debris, IN station, OUT miss, int* when", arrays, objects, steps, body),
    }
    # Rounding may settle a near tie the other way.
    return Job(kernel, arrays, (objects,), 9 * objects * steps, experts, tolerance=2e-2)


@case((120, 840, 1200), (25, 5, 8))
def soil_runoff(t, days, rows, columns):
    def kernel(net_rain, capacity, runoff):  # from a bucket that fills, spills and dries, in each cell of a map
        x, y = cuda.grid(2)
        if y < runoff.shape[0] and x < runoff.shape[1]:
            stored = spilled = float32(0)
            for day in range(net_rain.shape[0]):
                stored = max(stored + net_rain[day, y, x], 0)
                if stored > capacity:
                    spilled += stored - capacity
                    stored = capacity
            runoff[y, x] = spilled

    def day_by_day():
        stored, spilled = torch.zeros_like(runoff), torch.zeros_like(runoff)
        for day in net_rain:
            spilled += (stored.add_(day) - 2).relu_()
            stored.clamp_(0, 2)
        return spilled

    net_rain, runoff = t.randn(days, rows, columns), t.out(rows, columns)
    step = "s[0] = fmaxf(s[0] + e, 0); s[1] += fmaxf(s[0] - 2, 0); s[0] = fminf(s[0], 2)"
    experts = {"days": day_by_day, "hand": folds.columns(net_rain, runoff, step, "s[1]")}
    return Job(kernel, (net_rain, 2.0, runoff), (columns, rows), 4 * net_rain.numel(), experts)


@case((800000, 60), (21, 20))
def jet_mass(t, jets, most):
    def kernel(first, momentum, mass):  # from the four-momenta of each jet's particles
        jet = cuda.grid(1)
        if jet < mass.size:
            e = px = py = pz = float32(0)
            for p in range(first[jet], first[jet + 1]):
                e += momentum[p, 0]
                px += momentum[p, 1]
                py += momentum[p, 2]
                pz += momentum[p, 3]
            mass[jet] = math.sqrt(max(e**2 - px**2 - py**2 - pz**2, 0))

    def segments():
        squares = torch.segment_reduce(momentum, "sum", offsets=first, unsafe=True).square_()
        return (squares[:, 0] - squares[:, 1:].sum(1)).relu_().sqrt_()

    first = F.pad((2 + t.ints(most, jets)).cumsum(0), (1, 0))
    momentum, mass = t.randn(int(first[-1]), 4), t.out(jets)
    momentum[:, 0] = (momentum[:, 1:].square().sum(1) + 0.02).sqrt()
    lanes = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const long long* first, IN momentum, OUT mass) {  // Eight lanes share a jet.
  int jet = blockIdx.x * 16 + threadIdx.x / 8, lane = threadIdx.x % 8;
  int start = jet < JETS ? first[jet] : 0, stop = jet < JETS ? first[jet + 1] : 0;
  float s[4] = {}, v[4];
  _Pragma("unroll 4") for (int p = start + lane; p < stop; p += 8) {
    get4(v, momentum + 4 * p);
    EACH(q, 4) s[q] += v[q];
  }
  EACH(h, 3) EACH(q, 4) s[q] += __shfl_xor_sync(~0u, s[q], 1 << h);
  if (lane == 0 && jet < JETS) mass[jet] = sqrtf(fmaxf(s[0] * s[0] - s[1] * s[1] - s[2] * s[2] - s[3] * s[3], 0));
}""",
        (first, momentum, mass),
        (-(-jets // 16),),
        (128,),
        JETS=jets,
    )
    return Job(kernel, (first, momentum, mass), (jets,), momentum.numel(), {"segment_reduce": segments, "hand": lanes})


@case((64000, 500), (7, 50))
def detrend(t, gauges, months):
    def kernel(level, anomaly):  # takes the least-squares line from each record of sea level
        g = cuda.grid(1)
        if g < level.shape[0]:
            n = level.shape[1]
            middle = (n - 1) / 2
            mean = 0.0
            for k in range(n):
                mean += level[g, k]
            mean /= n
            sxy = sxx = 0.0
            for k in range(n):
                sxy += (k - middle) * (level[g, k] - mean)
                sxx += (k - middle) ** 2
            slope = sxy / sxx
            for k in range(n):
                anomaly[g, k] = level[g, k] - mean - slope * (k - middle)

    level, anomaly = t.randn(gauges, months, dtype=torch.float64), t.out(gauges, months, dtype=torch.float64)
    time = torch.arange(months, dtype=torch.float64, device=t.device) - (months - 1) / 2
    basis = F.normalize(torch.stack([torch.ones_like(time), time]))
    body = """
  double v[STEPS], mean = 0, slope = 0, middle = (N - 1) / 2.0;
  ITEMS(v[i] = level[row * N + k]);
  ITEMS(mean += v[i]; slope += (k - middle) * v[i]);
  SUM(mean); SUM(slope);
  mean *= 1.0 / N;
  slope *= 12.0 / N / (N * N - 1);
  ITEMS(anomaly[row * N + k] = v[i] - mean - slope * (k - middle));"""
    experts = {
        "projection": lambda: torch.addmm(level, level @ basis.T, basis, alpha=-1),
        "hand": folds.any_rows("const double* level, double* anomaly", (level, anomaly), gauges, months, body),
    }
    return Job(kernel, (level, anomaly), (gauges,), 10 * level.numel(), experts, tolerance=1e-12)
