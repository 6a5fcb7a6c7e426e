# kernel : void (complex64* z)
def kernel(z):
    if z[idx] > 0:
        z[idx] = 0
