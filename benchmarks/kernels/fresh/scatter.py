"""Threads that add into shared places."""

from cudapy import cuda
from kernels.expert.setup import Job, case


@case((500000, 50000, 128), (100, 13, 10))
def sum_messages(t, edges, nodes, width):
    def kernel(target, message, inbox):  # of a graph neural network
        feature, edge = cuda.grid(2)
        if edge < message.shape[0] and feature < message.shape[1]:
            cuda.atomic.add(inbox, (target[edge], feature), message[edge, feature])

    target, message, inbox = t.ints(nodes, edges), t.randn(edges, width), t.updated(nodes, width)
    spread = target[:, None].expand(edges, width)
    return Job(
        kernel,
        (target, message, inbox),
        (width, edges),
        edges * width,
        {
            "index_add": lambda: inbox.index_add_(0, target, message),
            "scatter_add": lambda: inbox.scatter_add_(0, spread, message),
        },
    )
