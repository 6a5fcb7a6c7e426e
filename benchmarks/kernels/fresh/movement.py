"""Kernels that move data and compute little."""

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((384, 150016), (64, 128))
def demultiplex(t, electrodes, samples):
    def kernel(recording, traces):  # The recording has one sample of each electrode after another.
        n = cuda.grid(1)
        if n < recording.size:
            sample, electrode = divmod(n, traces.shape[0])
            traces[electrode, sample] = recording[n]

    frames, traces = t.randn(samples, electrodes), t.out(electrodes, samples)
    return Job(
        kernel,
        (frames.flatten(), traces),
        (frames.numel(),),
        0,
        {"copy": lambda: traces.copy_(frames.T), "hand": hand.transpose(frames[None], traces[None])},
        tolerance=0,
    )
