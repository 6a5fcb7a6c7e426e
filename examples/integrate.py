"""Integrates by the trapezoid rule and by Monte Carlo, and plots the errors against closed forms in integrate.png."""

import argparse
import math
import sys

import numpy as np
import scipy.integrate
from matplotlib.figure import Figure

import cudapy as cp

BALL = math.pi / 6  # The part of the unit ball that lies in the unit cube.


def sine(count):
    """sin(x) from 0 to pi. Each method gives its estimate and a bound on its error."""
    step = math.pi / (count - 1)
    return float(cp.trapz(np.sin(cp.linspace(0, math.pi, count)), step)), math.pi * step**2 / 12


@cp.fuse
def bell_at(x, y):
    return np.exp(-x * x - y * y)


def bell(count):
    """exp(-x**2 - y**2) over the unit square."""
    x = cp.linspace(0, 1, math.isqrt(count))
    step = 1 / (len(x) - 1)
    return float(cp.trapz2d(bell_at(x[None, :], x[:, None]), step, step)), step**2 / 3


@cp.fuse
def share_inside(x, y, z):
    return (x * x + y * y + z * z < 1).mean()


def ball(count):
    """Random points in the unit cube. The bound is five standard errors."""
    points = np.random.default_rng(count).random((3, count))
    return float(share_inside(*points)), 5 * math.sqrt(BALL * (1 - BALL) / count)


METHODS = {
    "trapz": (sine, 2),
    "trapz2d": (bell, math.pi / 4 * math.erf(1) ** 2),
    "Monte Carlo": (ball, BALL),
}


def against_closed_forms(axes, samples):
    counts = np.geomspace(16, samples, 6).astype(int).tolist()
    for name, (method, exact) in METHODS.items():
        estimates, bounds = np.transpose([method(count) for count in counts])
        np.testing.assert_array_less(abs(estimates - exact), bounds + 1e-13)
        axes.loglog(counts, abs(estimates - exact), "o-", label=name)
        print(f"{name} on {cp.current_device()} is correct: {estimates[-1]:.9f} for {exact:.9f}", flush=True)
    axes.set(xlabel="samples", ylabel="error")
    axes.legend()


def against_scipy(axes, values, step):
    expected = scipy.integrate.trapezoid(values, dx=step)
    if values.ndim == 1:
        result = cp.trapz(values, step)
        axes.fill_between(step * np.arange(len(values)), values)
    else:
        result, expected = cp.trapz2d(values, step, step), scipy.integrate.trapezoid(expected, dx=step)
        axes.imshow(values)
    np.testing.assert_allclose(float(result), expected, atol=1e-12 * abs(values).sum() * step**values.ndim)
    shape = " x ".join(map(str, values.shape))
    print(f"the integral of {shape} samples on {cp.current_device()} is correct: {float(result):.9g}")


def load(path):
    values = np.loadtxt(path, delimiter=",", ndmin=1, encoding="utf-8-sig")
    if len(values) < 2 or not np.isfinite(values).all():
        raise ValueError("it needs two samples or more, all finite")
    return values


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="integrate these samples instead: a CSV file of one column, or a grid")
    parser.add_argument("--step", type=float, default=1.0, help="the distance between the file's samples")
    parser.add_argument("--samples", type=int, default=2**22, help="the most samples to take, without a file")
    options = parser.parse_args()
    if options.samples < 16 or not 0 < options.step < math.inf:
        parser.error("--samples must be at least 16, and --step a positive number")

    figure = Figure(layout="constrained")
    if options.file:
        try:
            values = load(options.file)
        except (OSError, ValueError) as error:
            parser.error(f"cannot use {options.file} as a CSV file of numbers with no header: {error}")
        against_scipy(figure.subplots(), values, options.step)
    else:
        against_closed_forms(figure.subplots(), options.samples)
    figure.savefig("integrate.png")
    print("wrote integrate.png", file=sys.stderr)


if __name__ == "__main__":
    main()
