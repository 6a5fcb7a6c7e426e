# kernel : void (float* x)
def kernel(x):
    print("{}".format(x[idx]))
