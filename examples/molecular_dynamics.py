"""A crystal of Lennard-Jones atoms melts in a periodic box. Draws them by speed into molecular_dynamics.png."""

import matplotlib.pyplot as plt
import numpy as np

import cudapy as cp
from cudapy import cuda

SIDE, SPACING, CUTOFF, DT, STEPS = 12, 1.15, 2.5, 0.004, 200
BOX = SIDE * SPACING
CELLS = int(BOX / CUTOFF)  # Along each axis. An atom feels only those in its own cell and the 26 around it.


def cell_of(position):
    return (position * (CELLS / BOX)).astype(int) % CELLS


@cp.kernel
def fill_cells(pos, first, following):
    """Links the atoms of each cell into a list."""
    x, y, z = cell_of(pos[idx])
    following[idx] = cuda.atomic.exch(first, (x, y, z), idx)


def potential(square):
    return 4 * (square**-6 - square**-3)


@cp.kernel
def interact(pos, first, following, force, energy):
    home, total, stored = cell_of(pos[idx]), np.zeros(3), 0.0
    for dx in (-1, 0, 1):
        for dy in (-1, 0, 1):
            for dz in (-1, 0, 1):
                x, y, z = (home + (dx, dy, dz)) % CELLS  # noqa: RUF005
                other = first[x, y, z]
                while other >= 0:
                    d = pos[idx] - pos[other]
                    d -= BOX * np.round(d / BOX)  # To the nearest image.
                    square = d @ d
                    if other != idx and square < CUTOFF**2:
                        total += d * (48 * square**-7 - 24 * square**-4)
                        stored += potential(square) - potential(CUTOFF**2)
                    other = following[other]
    force[idx], energy[idx] = total, stored / 2


@cp.kernel
def kick_and_drift(force, vel, pos):
    vel[idx] += DT / 2 * force[idx]
    pos[idx] = (pos[idx] + DT * vel[idx]) % BOX


def simulate(pos, vel):
    """Moves the atoms by the velocity Verlet method. Gives the potential and kinetic energy of an atom at each step."""
    n, history = len(pos), []
    first, following = cp.empty((CELLS,) * 3, np.int32), cp.empty(n, np.int32)
    force, energy = cp.zeros_like(pos), cp.empty(n, np.float64)
    for step in range(STEPS + 1):
        if step:
            kick_and_drift(n)(force, vel, pos)
        first.fill(-1)
        fill_cells(n)(pos, first, following)
        interact(n)(pos, first, following, force, energy)
        if step:
            vel += DT / 2 * force
        history.append((float(energy.sum()) / n, float((vel * vel).sum()) / (2 * n)))
    return np.array(history)


def main():
    pos = cp.asarray((np.indices((SIDE,) * 3).reshape(3, -1).T + 0.5) * SPACING)
    vel = cp.asarray(np.random.default_rng(0).normal(0, 1.2, pos.shape))
    history = simulate(pos, vel)
    total = history.sum(axis=1)
    drift = np.ptp(total) / history[0, 1]
    np.testing.assert_array_less(drift, 0.005)

    figure = plt.figure(figsize=(11, 5))
    figure.add_subplot(121, projection="3d").scatter(*pos.toHost().T, c=np.linalg.norm(vel.toHost(), axis=1))
    axes = figure.add_subplot(122, xlabel="time", ylabel="energy of an atom")
    axes.plot(DT * np.arange(STEPS + 1), np.column_stack([history, total]), label=["potential", "kinetic", "total"])
    axes.legend()
    figure.savefig("molecular_dynamics.png")
    print(f"molecular_dynamics.png: {len(pos)} atoms on {cp.current_device()}; energy is conserved to {drift:.3%}")


if __name__ == "__main__":
    main()
