def clamp(v):
    if v > 1:
        return 1


# kernel : void (float* x)
def kernel(x):
    x[idx] = clamp(x[idx])
