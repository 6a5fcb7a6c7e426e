# kernel : void (float[:, :] m, float* x)
def kernel(m, x):
    x[idx] = m[idx]
