# first : double (double* v)
def first(v):
    return v[0]


# kernel : void (float* x)
def kernel(x):
    x[idx] = first(x)
