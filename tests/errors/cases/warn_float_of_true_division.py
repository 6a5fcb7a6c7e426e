# kernel : void (int* n, float* x)
def kernel(n, x):
    x[idx] = float(n[idx] / 2)
