"""A thread for each row or column."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import folds
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((120, 960000), (3, 900))
def sound_level(t, hydrophones, samples):
    def kernel(pressure, level):  # few long rows
        h = cuda.grid(1)
        if h < len(level):
            energy = float32(0)
            for p in pressure[h, :]:
                energy += p**2
            level[h] = math.sqrt(energy / pressure.shape[1])

    pressure, level = t.randn(hydrophones, samples), t.out(hydrophones)
    return Job(
        kernel,
        (pressure, level),
        (hydrophones,),
        2 * pressure.numel(),
        {"vector_norm": lambda: torch.linalg.vector_norm(pressure, dim=1).mul_(samples**-0.5)},
        tolerance=3e-3,  # A long sum in float32 drops its smallest terms.
    )


@case((140000, 900), (12, 140))
def shannon_diversity(t, samples, taxa):
    def kernel(counts, diversity):
        s = cuda.grid(1)
        if s < counts.shape[0]:
            reads = float32(0)
            for taxon in range(counts.shape[1]):
                reads += counts[s, taxon]
            h = float32(0)
            for taxon in range(counts.shape[1]):
                if counts[s, taxon] > 0:
                    p = counts[s, taxon] / reads
                    h -= p * math.log(p)
            diversity[s] = h

    counts, diversity = t.randn(samples, taxa).mul_(20).floor_().relu_(), t.out(samples)
    body = (
        "float n = 0, h = 0; ITEMS(n += e; h += e * logf(fmaxf(e, 1))); SUM(n); SUM(h);"
        "if (lane == 0) out[row] = logf(n) - h / n"
    )
    return Job(
        kernel,
        (counts, diversity),
        (samples,),
        5 * counts.numel(),
        {
            "entr": lambda: torch.special.entr(counts / counts.sum(1, keepdim=True)).sum(1),
            "hand": folds.rows(counts, counts, diversity, body),
        },
    )


@case((30000, 3841), (9, 50))
def band_flux(t, galaxies, wavelengths):
    def kernel(wavelength, response, spectra, flux):  # through a telescope's filter, by the trapezoidal rule
        g = cuda.grid(1)
        if g < flux.size:
            area = 0.0
            left = spectra[g, 0] * response[0]
            for k in range(1, wavelength.size):
                right = spectra[g, k] * response[k]
                area += 0.5 * (left + right) * (wavelength[k] - wavelength[k - 1])
                left = right
            flux[g] = area

    def weighted():
        steps = F.pad(wavelength.diff(), (1, 1))
        torch.addmv(flux, spectra, (steps[1:] + steps[:-1]).mul_(response), beta=0, alpha=0.5, out=flux)

    wavelength, response = t.rand(wavelengths).cumsum(0), t.rand(wavelengths)
    spectra, flux = t.rand(galaxies, wavelengths), t.out(galaxies)
    return Job(kernel, (wavelength, response, spectra, flux), (galaxies,), 6 * spectra.numel(), {"mv": weighted})


@case((365, 384, 768), (30, 6, 10))
def longest_dry_spell(t, days, latitudes, longitudes):
    def kernel(rain, longest):
        lon, lat = cuda.grid(2)
        if lat < rain.shape[1] and lon < rain.shape[2]:
            spell = record = 0
            for day in range(rain.shape[0]):
                spell = spell + 1 if rain[day, lat, lon] < 1.0 else 0
                if spell > record:
                    record = spell
            longest[lat, lon] = record

    def since_rain():
        day = torch.arange(1, days + 1, dtype=torch.int16, device=t.device)[:, None, None]
        return (day - (day * (rain >= 1)).cummax(0).values).amax(0).float()

    rain, longest = t.rand(days, latitudes, longitudes).mul_(1.5), t.out(latitudes, longitudes)
    wide = folds.columns(rain, longest, "s[0] = e < 1 ? s[0] + 1 : 0; s[1] = fmaxf(s[1], s[0])", "s[1]")
    experts = {"cummax": since_rain, "hand": wide}
    return Job(kernel, (rain, longest), (longitudes, latitudes), 3 * rain.numel(), experts, tolerance=0)


@case((60000, 1000), (8, 140))
def discounted_returns(t, episodes, steps):
    def kernel(reward, gamma, returns):  # of reinforcement learning, from the last step back
        episode = cuda.grid(1)
        if episode < reward.shape[0]:
            future = float32(0)
            for step in range(reward.shape[1] - 1, -1, -1):
                future = reward[episode, step] + gamma * future
                returns[episode, step] = future

    reward, gamma, returns = t.randn(episodes, steps), 0.99, t.out(episodes, steps)
    step = torch.arange(steps, device=t.device)
    discounts = (gamma ** (step[:, None] - step).double()).tril_().float()
    scan = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN reward, OUT returns) {  // A warp scans 128 steps at a time.
  int lane = threadIdx.x % 32, at = (blockIdx.x * 4 + threadIdx.x / 32) * N + 4 * lane;
  float v[STEPS][4] = {}, carry = 0;
  EACH(i, STEPS) if (4 * lane + 128 * i < N) get4(v[i], reward + at + 128 * i);
  EACH(back, STEPS) {
    int i = STEPS - 1 - back;
    float s = lane == 31 ? carry : 0, factor = G * G * G * G;
    EACH(q, 4) s = v[i][3 - q] + G * s;
    EACH(q, 5) {
      float later = __shfl_down_sync(~0u, s, 1 << q);
      if (lane + (1 << q) < 32) s += factor * later;
      factor *= factor;
    }
    float future = __shfl_down_sync(~0u, s, 1);
    if (lane == 31) future = carry;
    carry = __shfl_sync(~0u, s, 0);
    EACH(q, 4) v[i][3 - q] = future = v[i][3 - q] + G * future;
    if (4 * lane + 128 * i < N) put4(returns + at + 128 * i, v[i]);
  }
}""",
        (reward, returns),
        (episodes // 4,),
        (128,),
        N=steps,
        STEPS=-(-steps // 128),
        G=f"{gamma}f",
    )
    experts = {"mm": lambda: torch.mm(reward, discounts, out=returns), "hand": scan}
    return Job(kernel, (reward, gamma, returns), (episodes,), 2 * reward.numel(), experts)


def extremes(values):
    low = high = values[0]
    for k in range(1, len(values)):
        low = min(low, values[k])
        high = max(high, values[k])
    return low, high


@case((50000, 1340), (12, 140))
def rescale_spectra(t, pixels, shifts):
    def kernel(raman):  # each from 0 to 1, in place
        pixel = cuda.grid(1)
        if pixel < len(raman):
            spectrum = raman[pixel]
            low, high = extremes(spectrum)
            for k in range(len(spectrum)):
                spectrum[k] = (spectrum[k] - low) / (high - low)

    def passes():
        low, high = raman.aminmax(dim=1, keepdim=True)
        raman.sub_(low).div_(high - low)

    raman = t.updated(pixels, shifts)
    body = (
        "float below = -HUGE_FLOAT, high = below; ITEMS(below = fmaxf(below, -e); high = fmaxf(high, e));"
        "MAX(below); MAX(high); ITEMS(e = (e + below) / (high + below)); STORE"
    )
    experts = {"aminmax": passes, "hand": folds.rows(raman, raman, raman, body)}
    return Job(kernel, (raman,), (pixels,), 4 * raman.numel(), experts)
