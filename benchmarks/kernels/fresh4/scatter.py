"""Threads that add into shared places."""

import torch

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((42 * 10**6, 40), (9000, 5))
def confusion_matrix(t, pixels, classes):
    def kernel(surveyed, predicted, confusion):  # of a map of land cover; a negative class was not surveyed
        pixel = cuda.grid(1)
        if pixel < surveyed.size and surveyed[pixel] >= 0:
            cuda.atomic.add(confusion, (surveyed[pixel], predicted[pixel]), 1)

    def counted():
        pairs = torch.bincount(torch.add(predicted, surveyed + 1, alpha=classes), minlength=(classes + 1) * classes)
        confusion.add_(pairs[classes:].view(classes, classes))

    assert pixels % 4 == 0
    surveyed, guess = t.ints(classes + 1, pixels, dtype=torch.int32) - 1, t.ints(classes, pixels, dtype=torch.int32)
    predicted = torch.where((t.rand(pixels) < 0.8) & (surveyed >= 0), surveyed, guess)
    confusion = t.counts(classes, classes)
    private = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const int4* __restrict__ surveyed, const int4* __restrict__ predicted, int* out) {
  __shared__ int counts[C * C];
  for (int e = threadIdx.x; e < C * C; e += 512) counts[e] = 0;
  __syncthreads();
  _Pragma("unroll 2") for (int i = blockIdx.x * 512 + threadIdx.x; i < QUADS; i += gridDim.x * 512) {
    int4 a = surveyed[i], b = predicted[i];
    int rows[4] = {a.x, a.y, a.z, a.w}, columns[4] = {b.x, b.y, b.z, b.w};
    EACH(q, 4) if (rows[q] >= 0) atomicAdd(counts + rows[q] * C + columns[q], 1);
  }
  __syncthreads();
  for (int e = threadIdx.x; e < C * C; e += 512) atomicAdd(out + e, counts[e]);
}""",
        (surveyed, predicted, confusion),
        (min(528, -(-pixels // 8192)),),
        (512,),
        C=classes,
        QUADS=pixels // 4,
    )
    experts = {"bincount": counted, "hand": private}
    return Job(kernel, (surveyed, predicted, confusion), (pixels,), pixels, experts, tolerance=0)
