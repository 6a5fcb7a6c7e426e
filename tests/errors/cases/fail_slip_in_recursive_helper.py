def depth(n):
    return 0 if n == 0 else depth(n - 1) + one


# kernel : void (float* x)
def kernel(x):
    x[idx] = depth(1000)
