# kernel : void (float* x)
def kernel(x):
    x[idx] = 1


def main():
    # inner : void (float* x)
    def inner(x):
        x[idx] = 2
