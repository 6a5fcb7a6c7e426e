# kernel : void (float* x)
def kernel(x):
    item = 0.0
    if idx > 0:
        item = x
    x[idx] = item
