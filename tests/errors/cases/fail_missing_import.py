# kernel : void (float* x)
def kernel(x):
    x[idx] = np.sqrt(x[idx])
