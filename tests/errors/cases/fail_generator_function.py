def neighbours(i):
    yield i - 1
    yield i + 1


# kernel : void (float* x)
def kernel(x):
    for j in neighbours(idx):
        x[j] = 0
