"""The kernel that main.cpp launches."""

from physics import Particle, fall

import cudapy as cp


@cp.kernel
def step(particles: cp.Array[Particle], dt: cp.float32) -> None:
    particles[idx] = fall(particles[idx], dt)
