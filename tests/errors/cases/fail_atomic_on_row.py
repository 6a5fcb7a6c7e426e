from cudapy import cuda


# kernel : void (int[:, :] counts)
def kernel(counts):
    cuda.atomic.add(counts, idx, 1)
