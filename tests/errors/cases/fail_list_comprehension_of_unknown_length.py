# kernel : void (float* x)
def kernel(x):
    squares = [v * v for v in x]
