from cudapy import cuda


# kernel : void (uint8* counts)
def kernel(counts):
    cuda.atomic.add(counts, idx, 1)
