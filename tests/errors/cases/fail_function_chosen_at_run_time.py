# kernel : void (float* x)
def kernel(x):
    f = math.sin if idx % 2 else math.cos
    x[idx] = f(x[idx])
