"""Physics and geometry."""

import math

from numpy import float32, float64, int8, int32

from cudapy import cuda
from kernels.varied.setup import integers, nearby, program, reals, zeros

# The lattice's nine directions.
CX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
CY = (0, 0, 1, 0, -1, 1, 1, -1, -1)


@program(4096, lambda n: ((n, n), [*(reals(n, n, of=float64) for _ in range(3))]))
def wave_step(prev, cur, nxt):
    i, j = cuda.grid(2)
    if 0 < i < cur.shape[0] - 1 and 0 < j < cur.shape[1] - 1:
        laplacian = cur[i + 1, j] + cur[i - 1, j] + cur[i, j + 1] + cur[i, j - 1] - 4 * cur[i, j]
        nxt[i, j] = 2 * cur[i, j] - prev[i, j] + 0.25 * laplacian


@program(2048, lambda n: ((n, n), [reals(9, n, n), zeros(9, n, n)]))
def lattice_boltzmann(f, g):
    x, y = cuda.grid(2)
    h, w = f.shape[1], f.shape[2]
    if x < w and y < h:
        cell = cuda.local.array(9, float32)
        rho = float32(0)
        ux = float32(0)
        for q in range(9):
            cell[q] = f[q, (y - CY[q]) % h, (x - CX[q]) % w]
            rho += cell[q]
            ux += float32(CX[q]) * cell[q]
        for q in range(9):
            g[q, y, x] = cell[q] + float32(0.6) * (rho * float32(0.11) + float32(CX[q]) * ux * float32(0.3) - cell[q])


@program(4096, lambda n: ((n, n), [2 * integers(2, n, n, of=int8) - 1, reals(n, n), zeros(n, n, of=int8)]))
def ising_step(s, noise, out):
    j, i = cuda.grid(2)
    n, m = s.shape
    if i < n and j < m:
        near = s[(i + 1) % n, j] + s[(i - 1) % n, j] + s[i, (j + 1) % m] + s[i, (j - 1) % m]
        out[i, j] = -s[i, j] if noise[i, j] < math.exp(float32(-0.8) * float32(near * s[i, j])) else s[i, j]


@program(16384, lambda n: (n, [reals(n, 3), zeros(n, 3)]))
def cutoff_forces(pos, force):
    i = cuda.grid(1)
    if i >= pos.shape[0]:
        return
    for d in range(3):
        force[i, d] = 0
    for j in range(pos.shape[0]):
        if i == j:
            continue
        dx = pos[i, 0] - pos[j, 0]
        dy = pos[i, 1] - pos[j, 1]
        dz = pos[i, 2] - pos[j, 2]
        r2 = dx * dx + dy * dy + dz * dz
        if r2 < float32(0.01):
            f = float32(1) / (r2 + float32(0.1))
            force[i, 0] += f * dx
            force[i, 1] += f * dy
            force[i, 2] += f * dz


@program(2**20, lambda n: (n, [reals(n, 3), nearby(n, 24, 500), zeros(n)]))
def neighbour_energy(pos, near, out):
    i = cuda.grid(1)
    if i < near.shape[0]:
        e = float32(0)
        for k in range(near.shape[1]):
            j = near[i, k]
            e += (pos[i, 0] - pos[j, 0]) ** 2 + (pos[i, 1] - pos[j, 1]) ** 2 + (pos[i, 2] - pos[j, 2]) ** 2
        out[i] = e


@program(2**22, lambda n: (n, [reals(n), reals(n), zeros(512, 512)]))
def cloud_in_cell(x, y, grid):
    p = cuda.grid(1)
    if p < len(x):
        u, v = x[p] * float32(510), y[p] * float32(510)
        i, j = int(u), int(v)
        a, b = u - float32(i), v - float32(j)
        one = float32(1)
        cuda.atomic.add(grid, (i, j), (one - a) * (one - b))
        cuda.atomic.add(grid, (i + 1, j), a * (one - b))
        cuda.atomic.add(grid, (i, j + 1), (one - a) * b)
        cuda.atomic.add(grid, (i + 1, j + 1), a * b)


@program(16384, lambda n: (n, [reals(n, 2), zeros(150, of=int32)]), counts_floats=True)
def pair_histogram(p, bins):
    i = cuda.grid(1)
    if i < p.shape[0]:
        for j in range(i + 1, p.shape[0]):
            d = math.sqrt((p[i, 0] - p[j, 0]) ** 2 + (p[i, 1] - p[j, 1]) ** 2)
            cuda.atomic.add(bins, int(d * float32(100)), 1)


@program(2**17, lambda n: (n, [reals(n, 2), reals(4096, 2), zeros(n)]))
def eighth_neighbour(q, ref, out):
    i = cuda.grid(1)
    if i < q.shape[0]:
        best = cuda.local.array(8, float32)
        for k in range(8):
            best[k] = 1e9
        for j in range(ref.shape[0]):
            d = (q[i, 0] - ref[j, 0]) ** 2 + (q[i, 1] - ref[j, 1]) ** 2
            if d < best[7]:
                k = 7
                while k > 0 and best[k - 1] > d:
                    best[k] = best[k - 1]
                    k -= 1
                best[k] = d
        out[i] = best[7]


@program(2**20, lambda n: (n, [reals(n, 3, of=float64), zeros(n, 3, of=float64)]))
def lorenz(y, out):
    i = cuda.grid(1)
    if i < y.shape[0]:
        s = cuda.local.array(3, float64)
        k = cuda.local.array(3, float64)
        for d in range(3):
            s[d] = y[i, d]
        for _ in range(200):
            k[0] = 10.0 * (s[1] - s[0])
            k[1] = s[0] * (28.0 - s[2]) - s[1]
            k[2] = s[0] * s[1] - 2.66 * s[2]
            for d in range(3):
                s[d] += 0.001 * k[d]
        for d in range(3):
            out[i, d] = s[d]


@program(2**23, lambda n: (n, [nearby(n, 3, 200) // 2, reals(n // 2, 2, of=float64), zeros(n, of=float64)]))
def triangle_areas(tri, xy, out):
    e = cuda.grid(1)
    if e < tri.shape[0]:
        a, b, c = tri[e, 0], tri[e, 1], tri[e, 2]
        out[e] = 0.5 * abs(
            (xy[b, 0] - xy[a, 0]) * (xy[c, 1] - xy[a, 1]) - (xy[c, 0] - xy[a, 0]) * (xy[b, 1] - xy[a, 1])
        )


@program(2048, lambda n: ((n, n), [reals(100, 7), zeros(n, n, 3)]))
def draw_spheres(s, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        top = float32(-1e9)
        r = g = b = float32(0)
        for k in range(s.shape[0]):
            dx = float32(x) / float32(2048) - s[k, 0]
            dy = float32(y) / float32(2048) - s[k, 1]
            rr = s[k, 3] * float32(0.01)
            if dx * dx + dy * dy < rr:
                z = math.sqrt(rr - dx * dx - dy * dy) + s[k, 2]
                if z > top:
                    top = z
                    r, g, b = s[k, 4], s[k, 5], s[k, 6]
        out[y, x, 0] = r
        out[y, x, 1] = g
        out[y, x, 2] = b


@program(2048, lambda n: ((n, n), [zeros(n, n, of=int32)]))
def julia_set(out):
    x, y = cuda.grid(2)
    if x < out.shape[1] and y < out.shape[0]:
        z = complex(3.0 * x / out.shape[1] - 1.5, 3.0 * y / out.shape[0] - 1.5)
        n = 0
        for n in range(200):  # noqa: B007
            z = z * z + (-0.4 + 0.6j)
            if abs(z) > 2:
                break
        out[y, x] = n


@program(2**20, lambda n: (n, [zeros(n, of=int32)]))
def monte_carlo_pi(out):
    i = cuda.grid(1)
    if i < len(out):
        s = i * 7919 + 1
        hits = 0
        for _ in range(256):
            s = (s * 48271) % 2147483647
            x = float32(s) * float32(4.656613e-10)
            s = (s * 48271) % 2147483647
            y = float32(s) * float32(4.656613e-10)
            if x * x + y * y < float32(1):
                hits += 1
        out[i] = hits
