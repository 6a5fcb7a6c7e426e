def scale(v, factor=2):
    return v * factor


# kernel : void (float* x)
def kernel(x):
    x[idx] = scale(x[idx], facter=3)
