"""Recovers a map of wave speeds from the traces that a ring of stations records, and draws it in wave_speed.png.

The traces are simulated from a true map, which the search never sees. With no file, that has three blobs.
"""

import argparse
import itertools
import sys

import numpy as np
import scipy.ndimage
import scipy.optimize
from matplotlib.figure import Figure
from PIL import Image

import cudapy as cp

BACKGROUND, CONTRAST = 0.45, 0.06  # The speed in cells a step, and the fraction by which the true map departs from it.
STATIONS, SHOTS = 48, 8  # All stations listen. For each shot, one of them fires.
STRETCH = 16  # The steps between checkpoints.


@cp.kernel
def accelerate(speed, keep, u, v):
    if 0 < idy < len(speed) - 1 and 0 < idx < len(speed) - 1:
        around = u[idz, idy - 1, idx] + u[idz, idy + 1, idx] + u[idz, idy, idx - 1] + u[idz, idy, idx + 1]
        push = speed[idy, idx] ** 2 * (around - 4 * u[idz, idy, idx])
        v[idz, idy, idx] = keep[idy, idx] * v[idz, idy, idx] + push


@cp.kernel
def move(v, u):
    u[idz, idy, idx] += v[idz, idy, idx]


@cp.kernel
def fire_and_listen(stations, pulse, u, v, heard):
    row, column = stations[idx]
    heard[idy, idx] = u[idy, row, column]
    if idx == idy * (STATIONS // SHOTS):
        v[idy, row, column] += pulse


class Survey:
    """A square of cells whose border absorbs waves, and a ring of stations inside that."""

    def __init__(self, size):
        self.size, period = size, size / 3
        line, angles = np.linspace(-1, 1, size), np.linspace(0, 2 * np.pi, STATIONS, endpoint=False)
        self.inside = np.hypot(line, line[:, None]) < 0.62
        depth = (np.maximum(abs(line), abs(line[:, None])) - 0.75).clip(0) / 0.25
        self.keep = cp.CudaArray(1 - 15 / size * depth**2, np.float32)
        ring = 0.7 * np.stack([np.sin(angles), np.cos(angles)], axis=1)
        self.stations = cp.CudaArray(np.rint((ring + 1) * (size - 1) / 2), np.int32)
        phase = (np.pi * (np.arange(int(2.5 * size)) / period - 1)) ** 2
        self.pulses = ((1 - 2 * phase) * np.exp(-phase)).tolist()  # Ricker's wavelet.

    def traces(self, speed):
        """What each station hears of each shot at each step."""
        u, v = (cp.zeros((SHOTS, self.size, self.size), np.float32) for _ in range(2))
        heard = cp.zeros((len(self.pulses), SHOTS, STATIONS), np.float32)
        for first in range(0, len(self.pulses), STRETCH):
            self.advance(speed, u, v, heard[first : first + STRETCH], self.pulses[first : first + STRETCH])
        return heard

    @cp.checkpoint
    def advance(self, speed, u, v, heard, pulses):
        for step, pulse in enumerate(pulses):
            accelerate(self.size, self.size, SHOTS)(speed, self.keep, u, v)
            fire_and_listen(STATIONS, SHOTS)(self.stations, pulse, u, v, heard[step])
            move(self.size, self.size, SHOTS)(v, u)

    def traces_in_scipy(self, speed):
        u, v = np.zeros((2, SHOTS, self.size, self.size))
        keep, (rows, columns), heard = self.keep.toHost(), self.stations.toHost().T, []
        for pulse in self.pulses:
            v[:, 1:-1, 1:-1] = (keep * v + speed**2 * scipy.ndimage.laplace(u, axes=(1, 2)))[:, 1:-1, 1:-1]
            heard.append(u[:, rows, columns])
            v[range(SHOTS), rows[:: STATIONS // SHOTS], columns[:: STATIONS // SHOTS]] += pulse
            u += v
        return np.array(heard)


def recover(survey, observed, iterations):
    """The departures from the background, from -1 to 1, that best explain the traces."""
    inside, scale = cp.CudaArray(survey.inside), 1e4 / float((observed**2).sum())

    @cp.value_and_grad
    def misfit(departures):
        speed = BACKGROUND * (1 + CONTRAST * cp.where(inside, departures, 0))
        return scale * ((survey.traces(speed) - observed) ** 2).sum()

    def on_host(departures):
        loss, gradient = misfit(departures.reshape(inside.shape).astype(np.float32))
        print(f"\rtry {next(tries)}: misfit {loss:9.4f}", end="", file=sys.stderr, flush=True)
        return float(loss), gradient.toHost().ravel().astype(float)

    tries, bounds = itertools.count(1), scipy.optimize.Bounds(-1, 1)
    found = scipy.optimize.minimize(
        on_host, np.zeros(inside.size), jac=True, bounds=bounds, options={"maxiter": iterations}
    )
    print(file=sys.stderr)
    return found.x.reshape(inside.shape)


def blobs(size):
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    places = (-0.25, -0.2, 0.2, 1), (0.25, -0.1, 0.15, -1), (0, 0.3, 0.17, 0.7)
    return sum(height * np.exp(-((np.hypot(x - a, y - b) / width) ** 4)) for a, b, width, height in places)


def load(path, size):
    """From -1 for the darkest pixel to 1 for the brightest."""
    with Image.open(path) as picture:
        grey = np.asarray(picture.convert("F").resize((size, size)))
    if not (np.isfinite(grey).all() and np.ptp(grey) > 0):
        raise ValueError("its pixels must be finite, and not all alike")
    return 2 * (grey - grey.min()) / np.ptp(grey) - 1


def draw(survey, maps):
    figure, (rows, columns) = Figure((9, 4), layout="constrained"), survey.stations.toHost().T
    for axes, (title, departures) in zip(figure.subplots(1, 2), maps.items(), strict=True):
        shown = axes.imshow(100 * CONTRAST * departures, "RdBu", vmin=-100 * CONTRAST, vmax=100 * CONTRAST)
        axes.plot(columns, rows, "k.")
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(shown, label="speed over the background's, %")
    figure.savefig("wave_speed.png")
    print("wrote wave_speed.png", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a picture of the true map, in which brighter is faster")
    parser.add_argument("--size", type=int, default=64, help="the cells along each side")
    parser.add_argument("--iterations", type=int, default=12)
    options = parser.parse_args()
    if options.size < 24 or options.iterations < 1:
        parser.error("--size must be at least 24, and --iterations at least 1")
    survey = Survey(options.size)
    try:
        truth = survey.inside * (load(options.file, options.size) if options.file else blobs(options.size))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        parser.error(f"cannot use {options.file} as a picture, such as a PNG or JPEG file: {error}")

    speed = BACKGROUND * (1 + CONTRAST * truth)
    observed = survey.traces(cp.CudaArray(speed, np.float32))
    np.testing.assert_allclose(observed.toHost(), survey.traces_in_scipy(speed), atol=1e-3)
    found = recover(survey, observed, options.iterations)
    draw(survey, {"the true map": truth, "recovered from the traces": found})
    explained = 1 - ((found - truth) ** 2).sum() / (truth**2).sum()
    print(f"the traces on {cp.current_device()} are correct, and the search recovers {explained:.1%} of the map")
    if len(sys.argv) == 1 and explained < 0.95:
        sys.exit("it should recover at least 95% of the blobs")


if __name__ == "__main__":
    main()
