# kernel : void (int* where, float* x)
def kernel(where, x):
    x[where] = 0
