"""Kernels that move data and compute little."""

import torch

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((128, 512), (3, 32))
def centre_k_space(t, coils, side):
    def kernel(raw, centred):  # NumPy's fftshift, on each coil's image of an MRI scan
        kx, ky, coil = cuda.grid(3)
        coils, ny, nx = raw.shape
        if coil < coils and ky < ny and kx < nx:
            centred[coil, (ky + ny // 2) % ny, (kx + nx // 2) % nx] = raw[coil, ky, kx]

    raw, centred = t.randn(coils, side, side, dtype=torch.complex64), t.out(coils, side, side, dtype=torch.complex64)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const float4* __restrict__ raw, float4* __restrict__ centred) {
  int at = blockIdx.x * 512 + threadIdx.x;  // The side is a power of two, so the shift flips two bits.
  EACH(i, 4) centred[(at + 128 * i) ^ (N * N / 4 + N / 4)] = raw[at + 128 * i];
}""",
        (raw, centred),
        (raw.numel() // 1024,),
        (128,),
        N=side,
    )
    experts = {"fftshift": lambda: torch.fft.fftshift(raw, (1, 2)), "hand": wide}
    return Job(kernel, (raw, centred), (side, side, coils), 0, experts, tolerance=0)
