# kernel : void (float* x)
def kernel(x):
    found = []
    found.append(x[idx])
