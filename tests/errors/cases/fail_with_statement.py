# kernel : void (float* x)
def kernel(x):
    with open("log") as log:
        x[idx] = 1
