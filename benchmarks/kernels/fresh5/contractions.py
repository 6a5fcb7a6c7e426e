"""Loops that contract two arrays along an axis."""

import math

import torch

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((7000, 2304, 3072), (30, 12, 20))
def weight_gradient(t, tokens, outputs, inputs):
    def kernel(upstream, x, gradient):  # of a dense layer, in bfloat16
        col, row = cuda.grid(2)
        if row < gradient.shape[0] and col < gradient.shape[1]:
            g = float32(0)
            for token in range(len(x)):
                g += upstream[token, row] * x[token, col]
            gradient[row, col] = g

    brain = torch.bfloat16
    upstream, x = t.randn(tokens, outputs, dtype=brain), t.randn(tokens, inputs, dtype=brain)
    gradient = t.out(outputs, inputs, dtype=brain)
    return Job(
        kernel,
        (upstream, x, gradient),
        (inputs, outputs),
        2 * tokens * gradient.numel(),
        {"mm": lambda: torch.mm(upstream.T, x, out=gradient)},
        tolerance=1e-2,
        in_numba=False,
    )


@case((860, 3), (7, 3))
def two_site_tensor(t, bond, spins):
    def kernel(left, right, theta):  # joins two neighbours of a matrix product state
        c, a, pair = cuda.grid(3)
        spins = left.shape[1]
        if a < left.shape[0] and c < right.shape[2] and pair < spins * spins:
            s1, s2 = divmod(pair, spins)
            amplitude = 0.0
            for b in range(left.shape[2]):
                amplitude += left[a, s1, b] * right[b, s2, c]
            theta[a, s1, s2, c] = amplitude

    left, right = (t.randn(bond, spins, bond, dtype=torch.float64) for _ in range(2))
    theta = t.out(bond, spins, spins, bond, dtype=torch.float64)
    return Job(
        kernel,
        (left, right, theta),
        (bond, bond, spins * spins),
        2 * bond * theta.numel(),
        {"tensordot": lambda: torch.tensordot(left, right, 1)},
        tolerance=1e-12,
    )


@case((128 * 11000,), (128,))
def kalman_predict(t, tracks):
    def kernel(motion, covariance, noise, predicted):  # F P F' + Q, for the position and velocity of each track
        entry = cuda.grid(1)
        n = len(motion)
        track, i, j = entry // (n * n), entry // n % n, entry % n
        if track < len(covariance):
            value = noise[i, j]
            for k in range(n):
                for m in range(n):
                    value += motion[i, k] * covariance[track, k, m] * motion[j, m]
            predicted[track, i, j] = value

    def kronecker():
        return torch.addmm(noise.view(36), covariance.view(-1, 36), torch.kron(motion, motion).T).view(-1, 6, 6)

    assert tracks % 128 == 0
    arrays = motion, covariance, noise, _ = t.randn(6, 6), t.randn(tracks, 6, 6), t.rand(6, 6), t.out(tracks, 6, 6)
    staged = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN f, const float4* __restrict__ covariance, IN noise, float4* __restrict__ out) {
  __shared__ float4 stage[128 * 9];  // A thread has one track, but the block reads and writes them together.
  int t = threadIdx.x;
  EACH(h, 9) stage[128 * h + t] = covariance[blockIdx.x * 1152 + 128 * h + t];
  __syncthreads();
  float p[36], fp[36] = {};
  EACH(h, 9) get4(p + 4 * h, (float*)(stage + 9 * t + h));
  EACH(i, 6) EACH(k, 6) EACH(m, 6) fp[6 * i + m] += f[6 * i + k] * p[6 * k + m];
  EACH(e, 36) { p[e] = noise[e]; EACH(m, 6) p[e] += fp[e / 6 * 6 + m] * f[e % 6 * 6 + m]; }
  EACH(h, 9) put4((float*)(stage + 9 * t + h), p + 4 * h);
  __syncthreads();
  EACH(h, 9) out[blockIdx.x * 1152 + 128 * h + t] = stage[128 * h + t];
}""",
        arrays,
        (tracks // 128,),
        (128,),
    )
    return Job(kernel, arrays, (36 * tracks,), 864 * tracks, {"kron": kronecker, "hand": staged})


@case((3500, 1200, 400), (11, 18, 7))
def recurrent_step(t, sequences, units, inputs):
    def kernel(x, w_in, state, w, leak, new_state):  # of an echo state network
        unit, s = cuda.grid(2)
        if s < state.shape[0] and unit < state.shape[1]:
            drive = float32(0)
            for k in range(x.shape[1]):
                drive += w_in[unit, k] * x[s, k]
            for k in range(state.shape[1]):
                drive += w[unit, k] * state[s, k]
            new_state[s, unit] = (1 - leak) * state[s, unit] + leak * math.tanh(drive)

    x, w_in = t.randn(sequences, inputs), t.randn(units, inputs) / inputs**0.5
    state, w = t.randn(sequences, units), t.randn(units, units) / units**0.5
    return Job(
        kernel,
        (x, w_in, state, w, 0.3, t.out(sequences, units)),
        (units, sequences),
        2 * state.numel() * (inputs + units),
        {"addmm": lambda: state.lerp(torch.mm(x, w_in.T).addmm_(state, w.T).tanh_(), 0.3)},
    )


@case((2816, 1536, 1000), (128, 128, 16))
def widest_route(t, sources, sinks, hubs):
    def kernel(inbound, outbound, capacity):  # through any one hub of a network, where the narrower link limits it
        sink, source = cuda.grid(2)
        if source < capacity.shape[0] and sink < capacity.shape[1]:
            widest = float32(0)
            for hub in range(len(outbound)):
                narrower = min(inbound[source, hub], outbound[hub, sink])
                if narrower > widest:
                    widest = narrower
            capacity[source, sink] = widest

    inbound, outbound, capacity = t.rand(sources, hubs), t.rand(hubs, sinks), t.out(sources, sinks)
    experts = {
        "chunks": lambda: torch.cat([torch.minimum(rows[:, :, None], outbound).amax(1) for rows in inbound.split(64)]),
        "hand": hand.product(inbound, outbound, capacity, False, "0", "fmaxf(s, fminf(x, y))"),
    }
    return Job(
        kernel, (inbound, outbound, capacity), (sinks, sources), 2 * hubs * capacity.numel(), experts, tolerance=0
    )


@case((48, 80, 401, 3001), (2, 6, 17, 35))
def log_mel(t, clips, bands, bins, frames):
    def kernel(filters, power, mel):  # the features of a speech recogniser
        frame, band, clip = cuda.grid(3)
        if clip < mel.shape[0] and band < mel.shape[1] and frame < mel.shape[2]:
            mel[clip, band, frame] = 0
            for k in range(filters.shape[1]):
                mel[clip, band, frame] += filters[band, k] * power[clip, k, frame]
            mel[clip, band, frame] = math.log10(max(mel[clip, band, frame], 1e-10))

    filters, power, mel = t.rand(bands, bins), t.rand(clips, bins, frames), t.out(clips, bands, frames)
    experts = {"bmm": lambda: torch.bmm(filters.expand(clips, -1, -1), power, out=mel).clamp_(min=1e-10).log10_()}
    return Job(kernel, (filters, power, mel), (frames, bands, clips), 2 * bins * mel.numel(), experts)


@case((5500, 192), (27, 6))
def householder_update(t, n, panel):
    def kernel(a, v, w):  # A -= V W' + W V' on the upper triangle, on the way to a tridiagonal matrix
        j, i = cuda.grid(2)
        if i <= j < a.shape[1]:
            change = float32(0)
            for k in range(v.shape[1]):
                change += v[i, k] * w[j, k] + w[i, k] * v[j, k]
            a[i, j] -= change

    def in_strips(count):
        left, right, height = torch.cat([v, w], 1), torch.cat([w, v], 1), -(-n // (4 * count)) * 4
        for top in range(0, n, height):
            a[top : top + height, top:].addmm_(left[top : top + height], right[top:].T, alpha=-1)

    a, v, w = t.updated(n, n), t.randn(n, panel), t.randn(n, panel)
    return Job(
        kernel,
        (a, v, w),
        (n, n),
        2 * n * n * panel,
        {"addmm": lambda: in_strips(1), "strips": lambda: in_strips(5)},
        bytes=a.nbytes + v.nbytes + w.nbytes,
        compared=torch.triu,
    )
