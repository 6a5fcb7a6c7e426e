# kernel : void (float* x)
def kernel(x):
    raise "negative value"
