# kernel : void (float* x)
def kernel(x):
    for k in range(len(x)):
        total += x[k]
