# kernel : void (float* x)
def kernel(x):
    assert (x[idx] > 0, "not positive")
