# kernel : void (float* x)
def kernel(x):
    print(x)
