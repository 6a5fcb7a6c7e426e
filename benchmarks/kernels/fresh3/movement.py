"""Kernels that move data and compute little."""

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((320, 450, 448), (64, 3, 128))
def reslice(t, slices, rows, columns):
    def kernel(axial, sagittal):  # a CT volume, seen from the side
        z, y, x = cuda.grid(3)
        if z < axial.shape[0] and y < axial.shape[1] and x < axial.shape[2]:
            sagittal[x, y, z] = axial[z, y, x]

    axial, sagittal = t.randn(slices, rows, columns), t.out(columns, rows, slices)
    experts = {
        "copy": lambda: sagittal.copy_(axial.permute(2, 1, 0)),
        "hand": hand.transpose(axial.transpose(0, 1), sagittal.transpose(0, 1)),
    }
    return Job(kernel, (axial, sagittal), (slices, rows, columns), 0, experts, tolerance=0)
