def one():
    return 1


# kernel : void (float* x)
def kernel(x):
    x[idx] = one + 1
