"""A struct and a helper, which particles.py imports."""

import cudapy as cp

GRAVITY = 9.81


@cp.struct
class Particle:
    height: cp.float32
    speed: cp.float32


def fall(p: Particle, dt: cp.float32) -> Particle:
    speed = p.speed - GRAVITY * dt
    height = p.height + speed * dt
    return Particle(-height, -speed) if height < 0 else Particle(height, speed)
