# kernel : void (float* x)
def kernel(x):
    point = (1, 2) if idx > 0 else (1, 2, 3)
