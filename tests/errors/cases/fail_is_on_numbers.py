# kernel : void (int n, float* x)
def kernel(n, x):
    if n is idx:
        x[idx] = 0
