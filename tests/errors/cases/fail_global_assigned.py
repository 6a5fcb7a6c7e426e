count = 0


# kernel : void (float* x)
def kernel(x):
    global count
    count += 1
