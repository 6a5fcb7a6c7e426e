# kernel : void (float* x)
def kernel(x):
    total = 0
    for k in range(len(x)):
        total += x[k]
    x[0] = totl
