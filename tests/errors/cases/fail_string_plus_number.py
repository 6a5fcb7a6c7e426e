# kernel : void (float* x)
def kernel(x):
    print("value: " + x[idx])
