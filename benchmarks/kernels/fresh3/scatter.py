"""Threads that add into shared places."""

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((256 * 80000, 1024), (512, 8))
def canopy_height(t, returns, side):
    def kernel(points, cell, canopy):  # the highest lidar return in each cell of a map
        p = cuda.grid(1)
        if p < len(points):
            col, row = int(points[p, 0] / cell), int(points[p, 1] / cell)
            if 0 <= row < canopy.shape[0] and 0 <= col < canopy.shape[1]:
                cuda.atomic.max(canopy, (row, col), points[p, 2])

    def scattered():
        cell = (points[:, :2] * 2).long()
        canopy.view(-1).scatter_reduce_(0, cell[:, 1] * side + cell[:, 0], points[:, 2], "amax")

    points, canopy = t.rand(returns, 3).mul_(0.999 * side / 2), t.updated(side, side)
    as_integers = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN points, int* canopy) {  // No height is negative, so they order as their bits do.
  points += 3 * (blockIdx.x * 256 + threadIdx.x);
  unsigned col = int(points[0] * 2), row = int(points[1] * 2);
  if (row < N && col < N) atomicMax(canopy + row * N + col, ((const int*)points)[2]);
}""",
        (points, canopy),
        (returns // 256,),
        (256,),
        N=side,
    )
    experts = {"scatter_reduce": scattered, "hand": as_integers}
    return Job(kernel, (points, 0.5, canopy), (returns,), returns, experts, tolerance=0)
