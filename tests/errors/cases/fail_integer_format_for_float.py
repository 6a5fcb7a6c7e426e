# kernel : void (float* x)
def kernel(x):
    print(f"{x[idx]:d}")
