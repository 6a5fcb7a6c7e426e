"""Eight plain kernels to differentiate, each with the same function in PyTorch; and a long simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cudapy as cp
from cudapy import idx, idy

kernel = cp.kernel(reorder=True)


@dataclass(frozen=True)
class Case:
    size: tuple
    tiny: tuple
    # From a function that gives uniform float32 tensors of a shape, and a size: the floats, then any constant tensors.
    make: Callable
    # From the inputs: the kernel, its threads and the shape of its result, which it is given last.
    launch: Callable
    in_torch: Callable
    warp_ms: float | None  # Warp 1.19's backward pass on an H200. None where its gradient is wrong.
    adds: bool = False  # The result must start as zeros.

    def in_cudapy(self, *arrays):
        compiled, threads, shape = self.launch(*arrays)
        out = (cp.zeros_like if self.adds else cp.empty_like)(arrays[0], shape=shape)
        compiled(threads)(*arrays, out)
        return out


@kernel
def elementwise(x, y, out):
    out[idx] = math.tanh(x[idx] * y[idx] + math.sin(x[idx])) * math.exp(-y[idx]) + x[idx]


@kernel
def stencil(u, out):
    if 0 < idy < u.shape[0] - 1 and 0 < idx < u.shape[1] - 1:
        out[idy, idx] = u[idy - 1, idx] + u[idy + 1, idx] + u[idy, idx - 1] + u[idy, idx + 1] - 4 * u[idy, idx]


def torch_stencil(torch, u):
    inside = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    return torch.nn.functional.pad(inside, (1, 1, 1, 1))


@kernel
def bilinear(image, points, out):
    x, y = points[idy, idx, 0], points[idy, idx, 1]
    left, top = int(x), int(y)
    across, down = x - left, y - top
    upper = image[top, left] * (1 - across) + image[top, left + 1] * across
    lower = image[top + 1, left] * (1 - across) + image[top + 1, left + 1] * across
    out[idy, idx] = upper * (1 - down) + lower * down


def nearby_points(torch, uniform, n):
    """Within four pixels of their own, and clear of the pixels' borders, where the gradient jumps."""
    line = torch.arange(n, device=uniform(1).device)
    own = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)
    return (own + (8 * uniform(n, n, 2) - 4).floor()).clamp(0, n - 2) + 0.1 + 0.8 * uniform(n, n, 2)


def torch_bilinear(torch, image, points):
    grid = points * (2 / (len(image) - 1)) - 1
    return torch.nn.functional.grid_sample(image[None, None], grid[None], align_corners=True)[0, 0]


@kernel
def springs(pos, rest, ends, force):
    i, j = ends[idx, 0], ends[idx, 1]
    dx, dy, dz = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
    pull = 1 - rest[idx] / math.sqrt(dx * dx + dy * dy + dz * dz)
    force[i, 0] += pull * dx
    force[i, 1] += pull * dy
    force[i, 2] += pull * dz
    force[j, 0] -= pull * dx
    force[j, 1] -= pull * dy
    force[j, 2] -= pull * dz


def mesh(torch, uniform, count):
    """Each node has springs to four later ones, as in a sheet with its diagonals."""
    nodes = count // 4
    width, first = math.isqrt(nodes), torch.arange(count, device=uniform(1).device) // 4
    reach = torch.tensor([1, width - 1, width, width + 1], device=first.device).repeat(nodes)
    return uniform(nodes, 3), uniform(count), torch.stack([first, (first + reach) % nodes], 1).int()


def torch_springs(torch, pos, rest, ends):
    i, j = ends[:, 0], ends[:, 1]
    apart = pos.index_select(0, j) - pos.index_select(0, i)
    pull = apart * (1 - rest / apart.norm(dim=1))[:, None]
    return torch.zeros_like(pos).index_add(0, i, pull).index_add(0, j, -pull)


@kernel
def column_product(x, out):
    product = 1.0
    for k in range(x.shape[0]):
        product *= x[k, idx]
    out[idx] = product


@kernel
def softmax(x, out):
    top = -math.inf
    for k in range(x.shape[1]):
        top = max(top, x[idx, k])
    total = 0.0
    for k in range(x.shape[1]):
        total += math.exp(x[idx, k] - top)
    for k in range(x.shape[1]):
        out[idx, k] = math.exp(x[idx, k] - top) / total


@kernel
def matmul(a, b, out):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    out[idy, idx] = total


@kernel
def n_body(pos, mass, out):
    x, y, z = pos[idx, 0], pos[idx, 1], pos[idx, 2]
    ax = ay = az = 0.0
    for j in range(len(pos)):
        dx, dy, dz = pos[j, 0] - x, pos[j, 1] - y, pos[j, 2] - z
        inverse = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        pull = mass[j] * inverse * inverse * inverse
        ax += pull * dx
        ay += pull * dy
        az += pull * dz
    out[idx, 0], out[idx, 1], out[idx, 2] = ax, ay, az


def torch_n_body(torch, pos, mass):
    apart = pos[None] - pos[:, None]
    return (apart * (mass * (apart.square().sum(2) + 0.01) ** -1.5)[..., None]).sum(1)


@kernel
def accelerate(speed, u, v):
    if 0 < idy < u.shape[0] - 1 and 0 < idx < u.shape[1] - 1:
        around = u[idy - 1, idx] + u[idy + 1, idx] + u[idy, idx - 1] + u[idy, idx + 1]
        v[idy, idx] += speed[idy, idx] ** 2 * (around - 4 * u[idy, idx])


@kernel
def move(v, u):
    u[idy, idx] += v[idy, idx]


@cp.checkpoint
def advance(speed, u, v, steps):
    for _ in range(steps):
        accelerate(*u.shape)(speed, u, v)
        move(*u.shape)(v, u)


def wave_energy(speed, u, stretches):
    v = cp.zeros_like(u)
    for _ in range(stretches):
        advance(speed, u, v, stretches)
    return (u * u).sum()


CASES = {
    "elementwise": Case(
        (2**26,),
        (50,),
        lambda torch, uniform, n: (uniform(n), uniform(n)),
        lambda x, y: (elementwise, len(x), x.shape),
        lambda torch, x, y: torch.tanh(x * y + x.sin()) * torch.exp(-y) + x,
        0.70,
    ),
    "stencil": Case(
        (8192,),
        (12,),
        lambda torch, uniform, n: (uniform(n, n),),
        lambda u: (stencil, u.shape[::-1], u.shape),
        torch_stencil,
        0.59,
        adds=True,
    ),
    "bilinear": Case(
        (4096,),
        (12,),
        lambda torch, uniform, n: (uniform(n, n), nearby_points(torch, uniform, n)),
        lambda image, points: (bilinear, image.shape[::-1], image.shape),
        torch_bilinear,
        0.71,
    ),
    "springs": Case(
        (2**23,), (100,), mesh, lambda pos, rest, ends: (springs, len(ends), pos.shape), torch_springs, 0.44, adds=True
    ),
    "column_product": Case(
        (64, 2**20),
        (8, 20),
        lambda torch, uniform, *shape: (0.75 + 0.5 * uniform(*shape),),
        lambda x: (column_product, x.shape[1], x.shape[1:]),
        lambda torch, x: x.prod(0),
        None,
    ),
    "softmax": Case(
        (16384, 4096),
        (10, 40),
        lambda torch, uniform, *shape: (4 * uniform(*shape),),
        lambda x: (softmax, len(x), x.shape),
        lambda torch, x: x.softmax(1),
        None,
    ),
    "matmul": Case(
        (2048,),
        (20,),
        lambda torch, uniform, n: (uniform(n, n), uniform(n, n)),
        lambda a, b: (matmul, (b.shape[1], len(a)), (len(a), b.shape[1])),
        lambda torch, a, b: a @ b,
        151,
    ),
    "n_body": Case(
        (16384,),
        (40,),
        lambda torch, uniform, n: (uniform(n, 3), uniform(n)),
        lambda pos, mass: (n_body, len(pos), pos.shape),
        torch_n_body,
        45,
    ),
}
