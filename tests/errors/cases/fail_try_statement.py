# kernel : void (float* x)
def kernel(x):
    try:
        x[idx] = 1
    except IndexError:
        pass
