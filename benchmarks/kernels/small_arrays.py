"""Pairs of kernels that do the same work: one with NumPy's expressions, and one with single numbers and loops."""

import math

import numpy as np

from cudapy import idx

EPS, TINY = np.finfo(np.float32).eps, np.finfo(np.float32).tiny


def springs(pos, edges, rest, force):
    i, j = edges[idx]
    d = pos[j] - pos[i]
    f = d * (1 - rest[idx] / np.linalg.norm(d))
    force[i] += f
    force[j] -= f


def springs_in_scalars(pos, edges, rest, force):
    i, j = edges[idx, 0], edges[idx, 1]
    dx, dy, dz = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
    stretch = 1 - rest[idx] / math.sqrt(dx * dx + dy * dy + dz * dz)
    fx, fy, fz = dx * stretch, dy * stretch, dz * stretch
    force[i, 0] += fx
    force[i, 1] += fy
    force[i, 2] += fz
    force[j, 0] -= fx
    force[j, 1] -= fy
    force[j, 2] -= fz


def n_body(pos, mass, pull):
    own, total = pos[idx].copy(), np.zeros(3, np.float32)
    for j in range(len(pos)):
        d = pos[j] - own
        square = d @ d + 1e-3
        total += d * (mass[j] / (square * math.sqrt(square)))
    pull[idx] = total


def n_body_in_scalars(pos, mass, pull):
    x, y, z = pos[idx, 0], pos[idx, 1], pos[idx, 2]
    ax = ay = az = np.float32(0)
    for j in range(len(pos)):
        dx, dy, dz = pos[j, 0] - x, pos[j, 1] - y, pos[j, 2] - z
        square = dx * dx + dy * dy + dz * dz + 1e-3
        scale = mass[j] / (square * math.sqrt(square))
        ax += dx * scale
        ay += dy * scale
        az += dz * scale
    pull[idx, 0], pull[idx, 1], pull[idx, 2] = ax, ay, az


def svd(m, out):
    """The nearest rotation or reflection, and the singular values."""
    u, values, vh = np.linalg.svd(m[idx])
    out[idx, :3] = u @ vh
    out[idx, 3] = values


def dot(p, q):
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]


def turned(p, q, c, s):
    first = c * p[0] - s * q[0], c * p[1] - s * q[1], c * p[2] - s * q[2]
    return first, (s * p[0] + c * q[0], s * p[1] + c * q[1], s * p[2] + c * q[2])


def made_orthogonal(p, q, vp, vq, has_turned):
    first, second, between = dot(p, p), dot(q, q), dot(p, q)
    if between * between > 4 * EPS * EPS * max(first * second, EPS * EPS):
        half = (second - first) * 0.5
        tangent = between / (half + math.copysign(math.sqrt(half * half + between * between), half))
        cosine = 1 / math.sqrt(1 + tangent * tangent)
        p, q = turned(p, q, cosine, tangent * cosine)
        vp, vq = turned(vp, vq, cosine, tangent * cosine)
        has_turned = True
    return p, q, vp, vq, has_turned


def longer_first(p, q, vp, vq):
    return (q, p, vq, vp) if dot(q, q) > dot(p, p) else (p, q, vp, vq)


def eliminated(p, q, up, uq, k):
    square = p[k] * p[k] + q[k] * q[k]
    if square > EPS * EPS * EPS * EPS:
        length = math.sqrt(square)
        cosine, sine = p[k] / length, -q[k] / length
        p, q = turned(p, q, cosine, sine)
        up, uq = turned(up, uq, cosine, sine)
    return p, q, up, uq


def svd_in_scalars(m, out):
    """By the method that `np.linalg.svd` has in a kernel."""
    a, b, c = [(m[idx, 0, k], m[idx, 1, k], m[idx, 2, k]) for k in range(3)]
    size = max([abs(x) for x in a + b + c] + [TINY])
    scale = math.ldexp(np.float32(1), math.ilogb(size) if math.isfinite(size) else 0)
    a, b, c = [(p[0] * (1 / scale), p[1] * (1 / scale), p[2] * (1 / scale)) for p in (a, b, c)]
    if not math.isfinite(sum(a + b + c)):
        raise ValueError("SVD did not converge")
    zero, one = np.float32(0), np.float32(1)
    u0, u1, u2 = v0, v1, v2 = (one, zero, zero), (zero, one, zero), (zero, zero, one)
    for _ in range(30):
        a, b, v0, v1, has_turned = made_orthogonal(a, b, v0, v1, False)
        a, c, v0, v2, has_turned = made_orthogonal(a, c, v0, v2, has_turned)
        b, c, v1, v2, has_turned = made_orthogonal(b, c, v1, v2, has_turned)
        if not has_turned:
            break
    a, b, v0, v1 = longer_first(a, b, v0, v1)
    a, c, v0, v2 = longer_first(a, c, v0, v2)
    b, c, v1, v2 = longer_first(b, c, v1, v2)
    r0, r1, r2 = [(a[k], b[k], c[k]) for k in range(3)]
    r0, r1, u0, u1 = eliminated(r0, r1, u0, u1, 0)
    r0, r2, u0, u2 = eliminated(r0, r2, u0, u2, 0)
    r1, r2, u1, u2 = eliminated(r1, r2, u1, u2, 1)
    for i in (0, 1, 2):
        row = -u0[i] if r0[0] < 0 else u0[i], -u1[i] if r1[1] < 0 else u1[i], -u2[i] if r2[2] < 0 else u2[i]
        out[idx, i, 0], out[idx, i, 1], out[idx, i, 2] = [dot(row, (v0[k], v1[k], v2[k])) for k in range(3)]
    second = min(abs(r1[1]), abs(r0[0]))
    out[idx, 3, 0], out[idx, 3, 1], out[idx, 3, 2] = abs(r0[0]) * scale, second * scale, min(abs(r2[2]), second) * scale


def softmax(x, y):
    e = np.exp(x[idx] - x[idx].max())
    y[idx] = e / e.sum()


def softmax_by_loops(x, y):
    top, total = x[idx, 0], 0.0
    for k in range(x.shape[1]):
        top = max(top, x[idx, k])
    for k in range(x.shape[1]):
        total += math.exp(x[idx, k] - top)
    for k in range(x.shape[1]):
        y[idx, k] = math.exp(x[idx, k] - top) / total


def layer_norm(x, gain, bias, y):
    d = x[idx] - x[idx].mean()
    y[idx] = d * (1 / math.sqrt((d * d).mean() + 1e-5)) * gain + bias


def layer_norm_by_loops(x, gain, bias, y):
    n, total, squares = x.shape[1], 0.0, 0.0
    for k in range(n):
        total += x[idx, k]
    mean = total / n
    for k in range(n):
        squares += (x[idx, k] - mean) * (x[idx, k] - mean)
    scale = 1 / math.sqrt(squares / n + 1e-5)
    for k in range(n):
        y[idx, k] = (x[idx, k] - mean) * scale * gain[k] + bias[k]
