# kernel : void (complex64* z)
def kernel(z):
    z[idx] = math.exp(z[idx])
