def clear(x):
    x[idx] = 0


# kernel : void (float* x)
def kernel(x):
    clear[1, 32](x)
